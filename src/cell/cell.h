/* Splits a cell into the commands that it holds. */
#pragma once

#include "cell/command.h"

/* `code` without a byte-order mark, and with every line ending in \n. */
char *cell_normalise(const char *code);

/* A list of Command, never empty. %%time has no body: it times the commands after it.
 * `code` starts at the editor's line `first_line`. */
GPtrArray *cell_parse(const char *code, int first_line, GError **error);
