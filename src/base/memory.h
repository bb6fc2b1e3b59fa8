#pragma once

#include <glib.h>

/* A process's share of the memory that it maps, in bytes. 0 when it is gone. */
gint64 memory_of_process(int pid);
/* All that it maps, shared or not. */
gint64 memory_resident(int pid);
/* What would be freed if the process ended. */
gint64 memory_unshared(int pid);

/* What could still be used, within the machine and within this process's cgroups. */
gint64 memory_available(void);
