/* Splits a cell into the commands that it holds. */
#pragma once

#include "cell/magics.h"

enum { CELL_MAX_SIZE = 4 << 20 };

typedef struct {
    const Magic *magic; /* %%cu for a cell that has none */
    char *line;         /* what follows the magic's name */
    Flags flags;
    GStrv operands;
    char *body;
    int body_line; /* the editor's number for the body's first line */
} Command;

/* `code` without a byte-order mark, and with every line ending in \n. */
char *cell_normalise(const char *code);

/* A list of Command. `code` starts at the editor's line `first_line`. */
GPtrArray *cell_parse(const char *code, int first_line, GError **error);
