/* One magic or shell line, as it was typed. */
#pragma once

#include "cell/magics.h"

enum { CELL_MAX_SIZE = 4 << 20 };

typedef struct {
    const Magic *magic; /* %%cu for a cell that has none */
    char *line;         /* what follows the magic's name */
    Flags flags;
    GStrv operands;
    char *body;
    int body_line;      /* the editor's number for the body's first line */
    gboolean is_unread; /* the line holds a $, so its flags wait for command_expand() */
} Command;

/* `line` starts with % or !. */
Command *command_parse(const char *line, GError **error);
void command_free(Command *command);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Command, command_free)

/* Puts the values in `env` for the line's $NAME and ${NAME}, and reads its flags. A value is never
 * split or read as quotes. With no `env`, a $ is plain text. */
gboolean command_expand(Command *command, char *const *env, GError **error);
