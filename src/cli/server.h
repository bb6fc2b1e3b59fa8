/* Keeps one engine warm for the `cucell run` commands of a terminal, as a kernel does for the cells
 * of a notebook. It serves one at a time, and ends when it is idle or the terminal's shell ends. */
#pragma once

/* Not in the help, since only `cucell run` starts it. Its stdin is a listening socket. */
#define SERVER_COMMAND "--serve-terminal"

/* It tells commands its `circumstances`, for them to compare with their own. */
int server_main(const char *circumstances);
