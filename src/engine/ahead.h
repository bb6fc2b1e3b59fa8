/* Builds that nobody has asked for yet. They show nothing, and only fill the cache. */
#pragma once

#include "engine/state/state.h"

/* Whether the cell only builds and runs a program. */
gboolean ahead_is_program(const char *code);
void ahead_build(Engine *engine, const char *code, Cancel *cancel);
/* Pauses the compilers after the headers that most cells start with. */
void ahead_prepare(Engine *engine, Cancel *cancel);
