/* Builds that nobody has asked for yet. They show nothing, and only fill the cache. */
#pragma once

#include "engine/state/state.h"

/* The command of a cell that only builds and runs a program, else NULL. `commands` may be NULL. */
const Command *ahead_program_command(const GPtrArray *commands);
void ahead_build(const Execution *execution, const Command *command);
/* Pauses the compilers after the headers that most cells start with. */
void ahead_prepare(const Execution *execution);
