/* Turns ncu's report into a table of its kernels. No I/O. */
#pragma once

#include "cucell/events.h"

/* FALSE, with the fix, when ncu could not profile. A report of another form is shown as it is.
 * `wants_text` puts the full report in the plain-text form too. */
gboolean profile_show(const char *log, gboolean wants_text, EventSink sink, GError **error);
