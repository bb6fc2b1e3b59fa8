/* Precompiled headers for the part of the host code that comes from a unit's headers. */
#pragma once

#include "build/step.h"

#define PCH_HEADER "prefix.h"

/* Makes `#include "prefix.h"` in `folder` stand for `prefix`, compiled with `flags` (a compiler and
 * its options). When there is no such header yet, returns FALSE and has one made in the background.
 */
gboolean pch_link(const Job *job, const Folder *folder, char *const *flags, GBytes *prefix);

/* Stops using a header that the compiler would not take. */
void pch_reject(const Job *job, char *const *flags, GBytes *prefix);
