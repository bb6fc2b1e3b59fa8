/* What /proc says of a process group. libc only: the node agent links this too. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* False on systems, such as gVisor, that do not show what a process is blocked in. */
bool procfs_shows_waits(void);

/* Whether a thread of the group's leader, or of a descendant, is blocked reading from the pipe that
 * `write_end` feeds. */
bool group_awaits_pipe(pid_t group, int write_end);

/* Whether the group has a process, besides its leader, that has not begun to exit. */
bool group_is_alive(pid_t group);

/* The group's resident memory that no file backs, in bytes. */
int64_t group_memory(pid_t group);
