/* Runs a program under NVIDIA's sanitizer or profilers. */
#pragma once

#include "engine/program/program.h"

gboolean gpu_run_sanitized(Program *program, GError **error);
gboolean gpu_run_profiled(Program *program, GError **error);
