/* Turns compute-sanitizer's log into findings at cell lines. No I/O. */
#pragma once

#include "cucell/events.h"
#include "report/places.h"

/* The further arguments under which `tool` writes a log that sanitizer_judge() reads. */
char *const *sanitizer_arguments(const char *tool);

/* FALSE when there is a finding, or the tool could not check. Otherwise says so to `sink`, if
 * given. */
gboolean sanitizer_judge(const char *log, const char *tool, const Places *places,
                         const EventSink *sink, GError **error);
