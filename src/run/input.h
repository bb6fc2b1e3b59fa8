/* Lines that the user has typed, on their way from any thread to a running program. */
#pragma once

#include <glib.h>

typedef struct Input Input;

Input *input_new(void);
void input_free(Input *input);

/* `line` has no newline. NULL ends the input. */
void input_put(Input *input, const char *line);
/* Readable while something waits. */
int input_fd(const Input *input);
/* Appends what waits to `text`. Returns FALSE when the input was ended. */
gboolean input_take(Input *input, GString *text);
