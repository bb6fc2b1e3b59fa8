/* Measures the memory that processes use and that is still available, in bytes. */
#pragma once

#include <glib.h>

/*
 * The proportional set size: shared pages are split among their users. 0 when the process is gone.
 */
gint64 memory_of_process(int pid);
/* The resident set size, with shared pages counted in full. */
gint64 memory_resident(int pid);
/* What would be freed if the process ended. */
gint64 memory_unshared(int pid);

/* The memory still available, given the machine and the limits of this process's cgroups. */
gint64 memory_available(void);
