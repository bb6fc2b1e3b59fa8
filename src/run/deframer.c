#include "run/deframer.h"

/* No UTF-8 text holds this byte, so text is never held back as the start of a marker. */
#define LEAD '\xfe'

void deframer_make_marker(char marker[FRAME_MARKER_SIZE])
{
    marker[0] = LEAD;
    for (int i = 1; i < FRAME_MARKER_SIZE; i++)
        marker[i] = (char)g_random_int_range('a', 'z' + 1);
}

void deframer_feed(Deframer *deframer, const char *bytes, gsize size)
{
    if (deframer->held == NULL)
        deframer->held = g_byte_array_new();
    GByteArray *held = deframer->held;
    if (held->len == 0) {
        gsize used = frame_reader_scan(&deframer->reader, bytes, size);
        g_byte_array_append(held, (const guint8 *)bytes + used, (guint)(size - used));
    } else {
        g_byte_array_append(held, (const guint8 *)bytes, (guint)size);
        gsize used = frame_reader_scan(&deframer->reader, (const char *)held->data, held->len);
        g_byte_array_remove_range(held, 0, (guint)used);
    }
}

void deframer_finish(Deframer *deframer)
{
    g_autoptr(GByteArray) held = g_steal_pointer(&deframer->held);
    if (held != NULL)
        frame_reader_finish(&deframer->reader, (const char *)held->data, held->len);
}
