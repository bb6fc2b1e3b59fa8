#include "base/emit.h"

void emit_bytes(EventSink sink, EventType stream, const char *bytes, gsize size)
{
    if (size > 0)
        sink.receive(&(Event){.type = stream, .bytes = bytes, .size = size}, sink.data);
}

void emit_display(EventSink sink, const Display *display)
{
    sink.receive(&(Event){.type = EVENT_DISPLAY, .display = display}, sink.data);
}

void emit_note(EventSink sink, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *bytes = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *text = g_utf8_make_valid(bytes, -1);
    emit_display(sink, &(Display){.text = g_strchomp(text)});
}
