/* Shorthands for sending events. */
#pragma once

#include "cucell/events.h"

void emit_bytes(EventSink sink, EventType stream, const char *bytes, gsize size);
void emit_display(EventSink sink, const Display *display);
/* Shows a message from cucell itself, as a display, so it never mixes with the program's output. */
void emit_note(EventSink sink, const char *format, ...) G_GNUC_PRINTF(2, 3);
