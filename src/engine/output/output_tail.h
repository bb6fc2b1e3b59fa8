/*
 * Selects the start and the end of long output. Sizes ("cost", "room") are in bytes of escaped
 * JSON.
 */
#pragma once

#include "cucell/events.h"

/*
 * Returns how many leading bytes fit in `*room`, and subtracts their cost from it. If not all fit,
 * the cut is made after a newline where possible.
 */
gsize output_head_size(const char *bytes, gsize size, gint64 *room);

enum { TAIL_SIZE = 64 << 10 };

/* The last bytes of both streams. A zeroed struct is an empty tail. */
typedef struct {
    char bytes[2 * TAIL_SIZE];
    guint8 streams[2 * TAIL_SIZE]; /* the EventType of each byte */
    gsize size;
    gboolean has_lost_start;
} OutputTail;

void output_tail_append(OutputTail *tail, EventType stream, const char *bytes, gsize size);
/* Sends the last lines that fit in `room`, empties the tail, and returns how many bytes it sent. */
gsize output_tail_flush(OutputTail *tail, gint64 room, EventSink sink);
