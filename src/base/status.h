/* A line that says what a slow step is doing. It appears after a second, and goes when the step
 * ends. */
#pragma once

#include "cucell/events.h"

typedef struct {
    EventSink sink;
    gint64 began;
    char id[40]; /* empty while it is not shown */
    char text[160];
} StatusLine;

StatusLine status_line(EventSink sink);
void status_line_update(StatusLine *line, const char *activity);
void status_line_hide(StatusLine *line);
