/* Avoids the delay of growing the descriptor table in a threaded process. */
#pragma once

#include <fcntl.h>
#include <unistd.h>

/*
 * Grows the descriptor table in advance. Once a process has threads, Linux takes 10 ms or more each
 * time the table grows.
 */
static inline void descriptors_make_room(void)
{
    enum { HIGH_FD = 511 };
    close(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, HIGH_FD));
}
