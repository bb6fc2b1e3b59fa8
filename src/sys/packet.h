/* Messages that carry file descriptors, over a SOCK_SEQPACKET socket.
 * libc only: the shim and the runner link this too. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

enum { PACKET_MAX_FDS = 4 };

/* False when the peer is gone. The caller keeps its descriptors. */
bool packet_send(int socket, const void *data, size_t size, const int *fds, size_t fd_count);

/* Blocks for one message and returns its size. Returns 0 when the peer is gone or sent
 * another number of descriptors. Those received are close-on-exec. */
size_t packet_receive(int socket, void *data, size_t capacity, int *fds, size_t fd_count);

/* Points `words` at the NUL-terminated strings that fill `data`, and returns their number. */
int packet_words(char *data, size_t size, char **words);
