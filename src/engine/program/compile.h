/* Builds a program, and tells the user how that goes. */
#pragma once

#include "engine/program/program.h"

gboolean program_compile(Program *program, GError **error);
