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
    gboolean is_unread; /* flags are not parsed yet: the line has a $ for command_expand() */
} Command;

/* `line` starts with % or !. */
Command *command_parse(const char *line, GError **error);
void command_free(Command *command);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Command, command_free)

/*
 * Expands $NAME and ${NAME} from `env`, then parses the line's flags. A variable's value is never
 * split into words or unquoted. With a NULL `env`, $ is plain text.
 */
gboolean command_expand(Command *command, char *const *env, GError **error);
