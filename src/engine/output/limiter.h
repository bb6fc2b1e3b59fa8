/* Keeps a cell's output to what a browser and jupyter_server can take. The notebook gets the start
 * and the end of the streams, and a file gets what follows the start. */
#pragma once

#include "cell/settings.h"
#include "cucell/events.h"

typedef struct Limiter Limiter;

/* `folder` is made when it is first needed. It keeps only the latest few files. */
Limiter *limiter_new(EventSink downstream, const Settings *settings, const char *folder);
EventSink limiter_sink(Limiter *limiter);
/* Shows the end of the output and says what was left out, then frees. */
void limiter_finish(Limiter *limiter);
