/* Precompiled headers for the part of the host code that comes from a unit's headers. */
#pragma once

#include "compile/tools/step.h"

/* The path of a header that stands for `prefix`, compiled with `flags` (a compiler and its
 * options). When there is none yet, returns NULL and has one made in the background. */
char *pch_find(const Job *job, char *const *flags, GBytes *prefix);

/* Stops using a header that the compiler would not take. */
void pch_reject(const Job *job, char *const *flags, GBytes *prefix);
