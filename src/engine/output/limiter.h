/*
 * Limits a cell's output to what a browser and jupyter_server can handle. The notebook gets the
 * start and the end of long output, and everything after the start is saved to a file.
 */
#pragma once

#include "cell/settings.h"
#include "cucell/events.h"

typedef struct Limiter Limiter;

/* `folder` is the user's cache, which gets the overflow file. */
Limiter *limiter_new(EventSink downstream, const Settings *settings, const char *folder);
EventSink limiter_sink(Limiter *limiter);
/* Shows the end of the output and says what was left out, then frees. */
void limiter_finish(Limiter *limiter);
