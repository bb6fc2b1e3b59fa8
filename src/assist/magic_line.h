/* Help on a line that starts with % or !. `line` starts at that sign. */
#pragma once

#include <glib.h>

#include "assist/context.h"

/* `line` ends at the cursor. Returns how many of its last bytes the matches replace. */
gsize magic_line_complete(const AssistContext *context, const char *line, GPtrArray *matches);
char *magic_line_inspect(const char *line, gsize cursor);
