/* Takes one source file to its object, running the plan's steps side by side where it can. */
#pragma once

#include "compile/steps/preprocess.h"

/* Leaves UNIT_OBJECT in `folder`. A .cu file also leaves UNIT_FATBIN, and when the unit asks for
 * them its .ptx and .cubin files. */
gboolean unit_compile(const Job *job, const Folder *folder, const Unit *unit, Outcome *outcome);

/* Pauses the tools after this unit's headers and has those precompiled, but builds nothing. */
void unit_prepare(const Job *job, const Folder *folder, const Unit *unit);
