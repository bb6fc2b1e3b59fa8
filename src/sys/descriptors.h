#pragma once

#include <fcntl.h>
#include <unistd.h>

/* Once a process has threads, Linux takes 10 ms or more each time its table of descriptors grows.
 * This grows it beforehand. */
static inline void descriptors_make_room(void)
{
    enum { HIGH_FD = 511 };
    close(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, HIGH_FD));
}
