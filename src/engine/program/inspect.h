/* Shows what a build made: --resources, --ptx and --sass. */
#pragma once

#include "engine/program/program.h"

gboolean program_inspect(Program *program, GError **error);
