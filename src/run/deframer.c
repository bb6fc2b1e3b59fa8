#include "run/deframer.h"

#include <string.h>

/* No UTF-8 text holds this byte, so text is never held back as the start of a marker. */
#define LEAD '\xfe'

void deframer_make_marker(char marker[FRAME_MARKER_SIZE])
{
    marker[0] = LEAD;
    for (int i = 1; i < FRAME_MARKER_SIZE; i++)
        marker[i] = (char)g_random_int_range('a', 'z' + 1);
}

static gsize output_length(const Deframer *deframer, const char *bytes, gsize size)
{
    for (const char *at = bytes; (at = memchr(at, LEAD, size - (gsize)(at - bytes))) != NULL; at++)
        if (memcmp(at, deframer->marker, MIN(FRAME_MARKER_SIZE, size - (gsize)(at - bytes))) == 0)
            return (gsize)(at - bytes);
    return size;
}

/* Returns how much was used. */
static gsize scan(const Deframer *deframer, const char *bytes, gsize size)
{
    for (gsize used = 0;;) {
        gsize length = output_length(deframer, bytes + used, size - used);
        if (length > 0)
            deframer->on_output(bytes + used, length, deframer->data);
        used += length;
        FrameHeader header;
        if (size - used < sizeof header)
            return used;
        memcpy(&header, bytes + used, sizeof header);
        gboolean is_sane = header.size <= FRAME_MAX_PAYLOAD;
        if (is_sane && size - used - sizeof header < header.size)
            return used;
        if (is_sane)
            deframer->on_frame(header.type, bytes + used + sizeof header, header.size,
                               deframer->data);
        used += sizeof header + (is_sane ? header.size : 0);
    }
}

void deframer_feed(Deframer *deframer, const char *bytes, gsize size)
{
    if (deframer->held == NULL)
        deframer->held = g_byte_array_new();
    GByteArray *held = deframer->held;
    if (held->len == 0) {
        gsize used = scan(deframer, bytes, size);
        g_byte_array_append(held, (const guint8 *)bytes + used, (guint)(size - used));
    } else {
        g_byte_array_append(held, (const guint8 *)bytes, (guint)size);
        g_byte_array_remove_range(held, 0,
                                  (guint)scan(deframer, (const char *)held->data, held->len));
    }
}

void deframer_finish(Deframer *deframer)
{
    g_autoptr(GByteArray) held = g_steal_pointer(&deframer->held);
    if (held != NULL && held->len > 0 && held->len < FRAME_MARKER_SIZE)
        deframer->on_output((const char *)held->data, held->len, deframer->data);
}
