/* Turns ncu's report into a table for each kernel. No I/O. */
#pragma once

#include "cucell/events.h"

/* FALSE, with the fix, when ncu could not profile. */
gboolean profile_show(const char *log, EventSink sink, GError **error);
