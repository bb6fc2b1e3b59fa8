#include "engine/output/output_tail.h"

#include <string.h>

#include "base/emit.h"

typedef struct {
    gsize size;
    gint64 cost;
} Character;

/*
 * The first character's size, and its cost in bytes of JSON. There a bad byte becomes U+FFFD, and a
 * control character an escape such as \n or \u001b.
 */
static Character first_character(const char *bytes, gsize size)
{
    guchar first = (guchar)bytes[0];
    if (first >= 0x80) {
        gboolean is_valid = g_unichar_validate(g_utf8_get_char_validated(bytes, (gssize)size));
        return is_valid ? (Character){(gsize)g_utf8_skip[first], g_utf8_skip[first]}
                        : (Character){1, 3};
    }
    if (first >= ' ')
        return (Character){1, first == '"' || first == '\\' ? 2 : 1};
    return (Character){1, first != '\0' && strchr("\n\r\t\b\f", first) != NULL ? 2 : 6};
}

static gsize fitting_size(const char *bytes, gsize size, gint64 *room)
{
    gsize fitting = 0;
    while (fitting < size) {
        Character next = first_character(bytes + fitting, size - fitting);
        if (next.cost > *room)
            break;
        *room -= next.cost;
        fitting += next.size;
    }
    return fitting;
}

gsize output_head_size(const char *bytes, gsize size, gint64 *room)
{
    gsize fitting = fitting_size(bytes, size, room);
    const char *newline = fitting < size ? memrchr(bytes, '\n', fitting) : NULL;
    return newline != NULL ? (gsize)(newline + 1 - bytes) : fitting;
}

/* The buffers hold twice TAIL_SIZE, so the memmove() is needed only once per TAIL_SIZE appended. */
void output_tail_append(OutputTail *tail, EventType stream, const char *bytes, gsize size)
{
    gsize added = MIN(size, TAIL_SIZE);
    if (added < size || tail->size + added > sizeof tail->bytes) {
        gsize kept = TAIL_SIZE - added;
        memmove(tail->bytes, tail->bytes + tail->size - kept, kept);
        memmove(tail->streams, tail->streams + tail->size - kept, kept);
        tail->size = kept;
        tail->has_lost_start = TRUE;
    }
    memcpy(tail->bytes + tail->size, bytes + size - added, added);
    memset(tail->streams + tail->size, (int)stream, added);
    tail->size += added;
}

static gsize first_shown(const OutputTail *tail, gint64 room)
{
    gint64 spare = room;
    for (gsize i = 0; i < tail->size;) {
        Character next = first_character(tail->bytes + i, tail->size - i);
        spare -= next.cost;
        i += next.size;
    }
    if (spare >= 0 && !tail->has_lost_start)
        return 0;
    gsize start = 0;
    while (start < tail->size && (spare < 0 || (tail->bytes[start] & 0xc0) == 0x80)) {
        Character next = first_character(tail->bytes + start, tail->size - start);
        spare += next.cost;
        start += next.size;
    }
    /* Start at a line boundary, unless that would drop more than half of the text. */
    const char *newline = memchr(tail->bytes + start, '\n', (tail->size - start) / 2);
    return newline != NULL ? (gsize)(newline + 1 - tail->bytes) : start;
}

gsize output_tail_flush(OutputTail *tail, gint64 room, EventSink sink)
{
    gsize first = first_shown(tail, room);
    for (gsize start = first, end = first; start < tail->size; start = end) {
        while (end < tail->size && tail->streams[end] == tail->streams[start])
            end++;
        emit_bytes(sink, tail->streams[start], tail->bytes + start, end - start);
    }
    gsize sent = tail->size - first;
    tail->size = 0;
    tail->has_lost_start = FALSE;
    return sent;
}
