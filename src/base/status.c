#include "base/status.h"

#include "base/emit.h"

StatusLine status_line(EventSink sink)
{
    return (StatusLine){.sink = sink, .began = g_get_monotonic_time()};
}

void status_line_update(StatusLine *line, const char *activity)
{
    int seconds = (int)((g_get_monotonic_time() - line->began) / G_USEC_PER_SEC);
    g_autofree char *text = g_strdup_printf("%s... %d s", activity, seconds);
    if (seconds < 1 || g_str_equal(text, line->text))
        return;
    gboolean is_update = *line->id != '\0';
    if (!is_update)
        g_snprintf(line->id, sizeof line->id, "status-%08x%08x", g_random_int(), g_random_int());
    g_strlcpy(line->text, text, sizeof line->text);
    emit_display(
        line->sink,
        &(Display){.text = text, .id = line->id, .is_update = is_update, .is_status = TRUE});
}

void status_line_hide(StatusLine *line)
{
    if (*line->id != '\0')
        emit_display(line->sink,
                     &(Display){.text = "", .id = line->id, .is_update = TRUE, .is_status = TRUE});
    *line->id = *line->text = '\0';
}
