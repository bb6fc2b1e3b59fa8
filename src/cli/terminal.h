/* Shows the engine's events in a terminal. Only the program's stdout goes to stdout. */
#pragma once

#include "cucell/engine.h"

/* A callback for each line of input, with the same contract as engine_send_input(). */
typedef struct {
    void (*send)(gpointer data, const char *line);
    gpointer data;
} LineSink;

typedef struct {
    LineSink lines;
    Cancel *cancel;
    GHashTable *replaceable; /* id -> the latest text of a display that may yet be updated */
    GPtrArray *order;
    int output_error; /* the errno that stopped the program's stdout, or 0 */
} Terminal;

Terminal terminal_new(LineSink lines, Cancel *cancel);
EventSink terminal_sink(Terminal *terminal);
/* Prints the last state of each display that was updated, and frees. */
void terminal_finish(Terminal *terminal);

/* Fills closed standard descriptors, so that no file that is opened later becomes one of them. */
void terminal_reserve_streams(void);
/* Prints `text` and a newline. Colour codes are kept only when `fd` is a terminal. */
void terminal_print(int fd, const char *text);
/* Prints the error and returns the exit status for it. */
int terminal_fail(const GError *error);
