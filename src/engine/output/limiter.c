#include "engine/output/limiter.h"

#include <string.h>

#include "base/emit.h"
#include "base/text.h"
#include "engine/output/output_file.h"
#include "engine/output/output_tail.h"

enum {
    PROMPT_SIZE = 2 << 10,
    MAX_DISPLAYS = 1000,
    /*
     * An extra allowance for plain-text displays, so cucell's own notes still show past the limits.
     */
    RESERVED_DISPLAYS = 100,
    RESERVED_BYTES = 64 << 10,
};

/* The displays that share an id, all of which an update replaces. */
typedef struct {
    gint64 count, total_size;
} Shown;

struct Limiter {
    EventSink downstream;
    Settings settings; /* a shallow copy: its strings may dangle */
    char *folder;

    gint64 stream_room;
    OutputFile *file; /* NULL until the streams are cut, as is `tail` */
    OutputTail *tail;
    gsize hidden_bytes;

    Shown displays;
    GHashTable *shown_by_id;
    guint hidden_displays;
};

Limiter *limiter_new(EventSink downstream, const Settings *settings, const char *folder)
{
    Limiter *limiter = g_new(Limiter, 1);
    *limiter =
        (Limiter){.downstream = downstream,
                  .settings = *settings,
                  .folder = g_strdup(folder),
                  .stream_room = settings->output_limit,
                  .shown_by_id = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    return limiter;
}

/* Shows or updates the line that marks where the output was cut. */
static void mark_cut(const Limiter *limiter, const char *text, gboolean is_update)
{
    emit_display(limiter->downstream, &(Display){.text = text,
                                                 .id = "cucell-output-cut",
                                                 .is_update = is_update,
                                                 .is_status = TRUE});
}

static char *describe_file(const OutputFile *file)
{
    if (file->error != NULL)
        return g_strdup(file->error->message);
    g_autofree char *limit = text_bytes((double)file->limit);
    return file->is_cut
               ? g_strdup_printf("Its first %s (%s) is in %s", limit, file->limit_name, file->path)
               : g_strdup_printf("It is in %s", file->path);
}

static void cut_streams(Limiter *limiter)
{
    limiter->file = output_file_new(limiter->folder, &limiter->settings);
    limiter->tail = g_new0(OutputTail, 1);
    g_autofree char *limit = text_bytes((double)limiter->settings.output_limit);
    g_autofree char *place = describe_file(limiter->file);
    g_autofree char *text = g_strdup_printf(
        "[Output past %s (CUCELL_OUTPUT_LIMIT) is held back until the cell ends. %s]", limit,
        place);
    mark_cut(limiter, text, FALSE);
}

static void receive_bytes(Limiter *limiter, EventType stream, const char *bytes, gsize size)
{
    gsize shown = limiter->tail == NULL ? output_head_size(bytes, size, &limiter->stream_room) : 0;
    emit_bytes(limiter->downstream, stream, bytes, shown);
    if (shown == size)
        return;
    if (limiter->tail == NULL)
        cut_streams(limiter);
    output_file_append(limiter->file, bytes + shown, size - shown);
    output_tail_append(limiter->tail, stream, bytes + shown, size - shown);
    limiter->hidden_bytes += size - shown;
}

static void show_tail(Limiter *limiter, gint64 room)
{
    if (limiter->tail != NULL)
        limiter->hidden_bytes -= output_tail_flush(limiter->tail, room, limiter->downstream);
}

static void finish_streams(Limiter *limiter)
{
    show_tail(limiter, MIN(TAIL_SIZE, limiter->settings.output_limit));
    if (limiter->hidden_bytes == 0) {
        mark_cut(limiter, "", TRUE);
        output_file_remove(limiter->file);
        return;
    }
    g_autofree char *hidden = text_bytes((double)limiter->hidden_bytes);
    g_autofree char *gap = g_strdup_printf("[%s left out]", hidden);
    mark_cut(limiter, gap, TRUE);
    g_autofree char *limit = text_bytes((double)limiter->settings.output_limit);
    g_autofree char *place = describe_file(limiter->file);
    emit_note(limiter->downstream,
              "The output passed %s (CUCELL_OUTPUT_LIMIT), so %s in the middle is left out. %s",
              limit, hidden, place);
}

static gint64 display_size(const Display *display)
{
    const char *texts[] = {display->text, display->html, display->markdown, display->id};
    gsize size = display->image != NULL ? g_bytes_get_size(display->image) * 4 / 3 : 0;
    for (gsize i = 0; i < G_N_ELEMENTS(texts); i++)
        size += texts[i] != NULL ? strlen(texts[i]) : 0;
    return (gint64)size;
}

/* Updates get a margin, or an animation near the limit would stop at its first larger frame. */
static gboolean is_within_limits(const Limiter *limiter, const Display *display, Shown total)
{
    gboolean is_plain =
        display->html == NULL && display->markdown == NULL && display->image == NULL;
    gint64 limit = limiter->settings.display_limit;
    limit += (display->is_update ? limit / 4 : 0) + (is_plain ? RESERVED_BYTES : 0);
    if (display->is_update)
        return total.total_size <= MAX(limit, limiter->displays.total_size);
    return total.total_size <= limit &&
           total.count <= MAX_DISPLAYS + (is_plain ? RESERVED_DISPLAYS : 0);
}

/* Counts the display when there is room for it. `before` is what it replaces. */
static gboolean admit_display(Limiter *limiter, const Display *display, Shown before)
{
    Shown after = {.count = before.count + !display->is_update};
    after.total_size = after.count * display_size(display);
    Shown total = {limiter->displays.count + after.count - before.count,
                   limiter->displays.total_size + after.total_size - before.total_size};
    if (!is_within_limits(limiter, display, total))
        return FALSE;
    limiter->displays = total;
    if (display->id != NULL)
        g_hash_table_insert(limiter->shown_by_id, g_strdup(display->id),
                            g_memdup2(&after, sizeof after));
    return TRUE;
}

static void receive_display(Limiter *limiter, const Display *display)
{
    const Shown *before =
        display->id != NULL ? g_hash_table_lookup(limiter->shown_by_id, display->id) : NULL;
    if (display->is_update && before == NULL)
        return;
    if (admit_display(limiter, display, before != NULL ? *before : (Shown){0}))
        emit_display(limiter->downstream, display);
    else
        limiter->hidden_displays++;
}

static void finish_displays(const Limiter *limiter)
{
    g_autofree char *limit = text_bytes((double)limiter->settings.display_limit);
    emit_note(
        limiter->downstream,
        "%u display%s left out: a cell shows up to %d, with %s in all (CUCELL_DISPLAY_LIMIT).",
        limiter->hidden_displays, limiter->hidden_displays == 1 ? " is" : "s are", MAX_DISPLAYS,
        limit);
}

static void receive(const Event *event, gpointer data)
{
    Limiter *limiter = data;
    if (event->type == EVENT_DISPLAY) {
        receive_display(limiter, event->display);
    } else if (event->type == EVENT_INPUT_WANTED) {
        show_tail(limiter, PROMPT_SIZE);
        limiter->downstream.receive(event, limiter->downstream.data);
    } else {
        receive_bytes(limiter, event->type, event->bytes, event->size);
    }
}

EventSink limiter_sink(Limiter *limiter)
{
    return (EventSink){receive, limiter};
}

void limiter_finish(Limiter *limiter)
{
    if (limiter->tail != NULL)
        finish_streams(limiter);
    if (limiter->hidden_displays > 0)
        finish_displays(limiter);
    g_clear_pointer(&limiter->file, output_file_free);
    g_hash_table_unref(limiter->shown_by_id);
    g_free(limiter->tail);
    g_free(limiter->folder);
    g_free(limiter);
}
