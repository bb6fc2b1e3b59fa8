/* The ways to run a built program: plainly, timed, traced, profiled or sanitized. */
#pragma once

#include "engine/program/program.h"

gboolean program_run(Program *program, GError **error);
