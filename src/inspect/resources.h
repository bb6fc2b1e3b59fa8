/* Each kernel's registers, memory and occupancy, from `nvcc --resource-usage`. No I/O. */
#pragma once

#include "cucell/events.h"
#include "inspect/assembly.h"

/* `ptx` has the Routines of the same build, for their launch bounds. */
void resources_show(const char *log, const GPtrArray *ptx, const Places *places, EventSink sink);

/* A build's log without the lines of that report. */
char *resources_remove_from(const char *log);
