/* Hands each command of a cell to its magic. */
#pragma once

#include "engine/state/state.h"

/* Stops at the first command that fails. */
gboolean dispatch_cell(Execution *execution, const GPtrArray *commands, GError **error);
