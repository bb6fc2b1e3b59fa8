/* Has this terminal's server carry out a `cucell run`, and starts one where there is none. */
#pragma once

#include "cucell/engine.h"

/* A socket on which the server awaits an order, or -1 when the command should run by itself. */
int client_connect(char *const *arguments, const char *code);
/* As engine_execute() and engine_send_input(). The server reads the flags from `arguments`. */
gboolean client_execute(int server, char *const *arguments, const Request *request, EventSink sink,
                        GError **error);
void client_send_input(int server, const char *line);
