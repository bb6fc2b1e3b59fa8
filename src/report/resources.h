/* Each kernel's registers, memory and occupancy, from what `nvcc --resource-usage` prints. No I/O.
 */
#pragma once

#include "cucell/events.h"

/* A build's log without the lines of that report. */
char *resources_remove_from(const char *log);
