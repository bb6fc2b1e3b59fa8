/* Turns compute-sanitizer's log into findings at cell lines. No I/O. */
#pragma once

#include "cucell/events.h"
#include "explain/places.h"

/* The further arguments under which `tool` writes a log that sanitizer_judge() reads. */
char *const *sanitizer_arguments(const char *tool);

/*
 * FALSE when the log has a finding, or the tool could not check the program. Otherwise reports "no
 * problems" to `sink`. Pass a NULL `sink` if the program itself failed.
 */
gboolean sanitizer_judge(const char *text, const char *tool, const Places *places,
                         const EventSink *sink, GError **error);
