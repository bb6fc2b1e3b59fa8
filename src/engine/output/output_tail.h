/* The two ends of long output, measured by what they cost in JSON. */
#pragma once

#include "cucell/events.h"

/* How many of the first bytes fit in `*room`, which it lowers by their cost. When not all fit,
 * they end with a line if they can. */
gsize output_head_size(const char *bytes, gsize size, gint64 *room);

enum { TAIL_SIZE = 64 << 10 };

/* The last bytes of both streams. All zeros is empty. */
typedef struct {
    char bytes[2 * TAIL_SIZE];
    guint8 streams[2 * TAIL_SIZE]; /* the EventType of each byte */
    gsize size;
    gboolean has_lost_start;
} OutputTail;

void output_tail_append(OutputTail *tail, EventType stream, const char *bytes, gsize size);
/* Sends the last lines that fit in `room`, empties the tail, and returns how many bytes it sent. */
gsize output_tail_flush(OutputTail *tail, gint64 room, EventSink sink);
