/* Draws a schedule: a lane for each stream, and time from left to right. */
#include <math.h>

#include "base/text.h"
#include "draw/axis.h"
#include "draw/canvas.h"
#include "draw/table.h"
#include "inspect/timeline_data.h"

enum { WIDTH = 860, MARGIN = 16, LANE_HEIGHT = 26, LANE_STEP = 32, TEXT_SIZE = 12 };
enum { MAX_LANES = 12, MAX_CUTS = 5, CUT_WIDTH = 22, TEXT_COLUMNS = 64, LANE_COLOUR = 0xf3f5f7 };
/* Narrower spans are pooled in columns of this width. */
enum { COLUMN_WIDTH = 2, COLUMNS = WIDTH / COLUMN_WIDTH };

/* A stretch of time that is drawn to scale. Between pieces, a long idle time is cut out. */
typedef struct {
    guint64 start, end;
    double x;
} Piece;

typedef struct {
    double widths[PALETTE_SIZE]; /* of each colour's spans in this column */
    guint count;
} Column;

typedef struct {
    char *name;
    guint64 stream;
    Column columns[COLUMNS];
    char letters[TEXT_COLUMNS + 1];
} Lane;

typedef struct {
    const Schedule *schedule;
    Lane lanes[MAX_LANES];
    guint lane_count;
    Piece pieces[MAX_CUTS + 1];
    guint piece_count;
    double pixels_per_ns;
    Box box;
} Chart;

static void chart_free(Chart *chart)
{
    for (guint i = 0; i < chart->lane_count; i++)
        g_free(chart->lanes[i].name);
    g_free(chart);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Chart, chart_free)

static int compare_streams(gconstpointer a, gconstpointer b)
{
    return (GPOINTER_TO_SIZE(a) > GPOINTER_TO_SIZE(b)) -
           (GPOINTER_TO_SIZE(a) < GPOINTER_TO_SIZE(b));
}

/* By device, and then in the order of their creation. */
static GList *list_streams(const GArray *spans)
{
    g_autoptr(GHashTable) streams = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < spans->len; i++)
        g_hash_table_add(streams, GSIZE_TO_POINTER(g_array_index(spans, Span, i).stream));
    return g_list_sort(g_hash_table_get_keys(streams), compare_streams);
}

static guint device_of(const GList *stream)
{
    return GPOINTER_TO_SIZE(stream->data) >> 32;
}

/* CUPTI's own stream numbers mean nothing to the program, so streams are counted from 1. */
static void name_lanes(Chart *chart)
{
    g_autoptr(GList) streams = list_streams(chart->schedule->spans);
    guint count = g_list_length(streams), number = 0;
    gboolean has_many_devices = device_of(streams) != device_of(g_list_last(streams));
    for (GList *stream = streams; stream != NULL && chart->lane_count < MAX_LANES;
         stream = stream->next) {
        GString *name = g_string_new(NULL);
        if (has_many_devices)
            g_string_printf(name, "GPU %u, ", device_of(stream));
        if (chart->lane_count == MAX_LANES - 1 && count > MAX_LANES)
            g_string_printf(name, "%u more streams", count - chart->lane_count);
        else if (g_hash_table_contains(chart->schedule->timeline->default_streams, stream->data))
            g_string_append(name, "default stream");
        else
            g_string_append_printf(name, "stream %u", ++number);
        Lane *lane = &chart->lanes[chart->lane_count++];
        lane->name = g_string_free(name, FALSE);
        lane->stream = GPOINTER_TO_SIZE(stream->data);
        memset(lane->letters, '.', TEXT_COLUMNS);
    }
}

static guint lane_of(const Chart *chart, const Span *span)
{
    guint lane = 0;
    while (lane + 1 < chart->lane_count && chart->lanes[lane].stream != span->stream)
        lane++;
    return lane;
}

/*
 * How many of the longest idle gaps to cut out, since start-up and host work often dwarf the GPU's.
 * A gap is cut if it is longer than half of the time left without it and the longer gaps.
 */
static guint count_cuts(const Schedule *schedule)
{
    const Gap *gaps = (const Gap *)schedule->gaps->data;
    guint64 remaining = schedule->end - schedule->start;
    guint cuts = 0;
    for (guint i = 0; i < MIN(schedule->gaps->len, MAX_CUTS); i++) {
        guint64 length = gaps[i].end - gaps[i].start;
        remaining -= length;
        if (length > remaining / 2)
            cuts = i + 1;
    }
    return cuts;
}

static int compare_gaps(const void *a, const void *b)
{
    return ((const Gap *)a)->start < ((const Gap *)b)->start ? -1 : 1;
}

static void cut_time(Chart *chart)
{
    const Schedule *schedule = chart->schedule;
    guint cuts = count_cuts(schedule);
    Gap gaps[MAX_CUTS];
    guint64 kept = schedule->end - schedule->start;
    for (guint i = 0; i < cuts; i++) {
        gaps[i] = g_array_index(schedule->gaps, Gap, i);
        kept -= gaps[i].end - gaps[i].start;
    }
    qsort(gaps, cuts, sizeof *gaps, compare_gaps);
    chart->pixels_per_ns =
        (chart->box.width - COLUMN_WIDTH - cuts * CUT_WIDTH) / (double)MAX(kept, 1);
    double x = chart->box.x;
    for (guint i = 0; i <= cuts; i++) {
        Piece piece = {i > 0 ? gaps[i - 1].end : schedule->start,
                       i < cuts ? gaps[i].start : schedule->end, x};
        chart->pieces[chart->piece_count++] = piece;
        x += (double)(piece.end - piece.start) * chart->pixels_per_ns + CUT_WIDTH;
    }
}

static double position(const Chart *chart, guint64 time)
{
    const Piece *piece = &chart->pieces[chart->piece_count - 1];
    while (piece > chart->pieces && time < piece->start)
        piece--;
    return piece->x + (double)(time - piece->start) * chart->pixels_per_ns;
}

static Chart *chart_new(const Schedule *schedule)
{
    Chart *chart = g_new0(Chart, 1);
    chart->schedule = schedule;
    name_lanes(chart);
    double left = 0;
    for (guint i = 0; i < chart->lane_count; i++)
        left = fmax(left, canvas_text_width(chart->lanes[i].name, 13));
    left = 2 * round((left + MARGIN + 10) / 2);
    chart->box = (Box){left, MARGIN, WIDTH - left - MARGIN - 8, chart->lane_count * LANE_STEP};
    cut_time(chart);
    return chart;
}

static double lane_top(const Chart *chart, guint lane)
{
    return chart->box.y + lane * LANE_STEP;
}

static char *tick_label(double time, double step)
{
    static const char *const units[] = {"ns", "µs", "ms", "s"};
    int unit = CLAMP((int)floor(log10(fmax(time, step * 10)) / 3), 0, 3);
    double size = pow(1000, unit);
    int decimals = (int)fmax(0, ceil(log10(size / step) - 1e-9));
    return time == 0 ? g_strdup("0")
                     : g_strdup_printf("%.*f %s", decimals, time / size, units[unit]);
}

/* Tick labels count from the first operation, and include the time that was cut out. */
static void draw_ticks(Canvas *canvas, const Chart *chart)
{
    double step = axis_round_step(fmax(70 / chart->pixels_per_ns, 1)), free_from = 0;
    double bottom = chart->box.y + chart->box.height;
    for (const Piece *piece = chart->pieces; piece < chart->pieces + chart->piece_count; piece++) {
        double from = (double)(piece->start - chart->schedule->start);
        double first = ceil(from / step) * step - from;
        for (int i = 0;
             i < AXIS_MAX_TICKS && first + i * step <= (double)(piece->end - piece->start); i++) {
            double x = piece->x + (first + i * step) * chart->pixels_per_ns;
            g_autofree char *label = tick_label(from + first + i * step, step);
            double half = canvas_text_width(label, TEXT_SIZE) / 2;
            canvas_fill(canvas, (Box){x - 0.5, chart->box.y, 1, chart->box.height}, GRID_INK);
            if (x - half < free_from || x + half > WIDTH)
                continue;
            canvas_text(canvas, x, bottom + 11, label,
                        (TextStyle){TEXT_SIZE, FAINT_INK, .anchor = 0.5});
            free_from = x + half + 8;
        }
    }
}

static void draw_cuts(Canvas *canvas, const Chart *chart)
{
    Box box = chart->box;
    double free_from = 0;
    for (const Piece *piece = chart->pieces + 1; piece < chart->pieces + chart->piece_count;
         piece++) {
        double x = piece->x - CUT_WIDTH / 2.0;
        canvas_fill(canvas, (Box){x - 6, box.y, 12, box.height}, PAPER);
        for (int y = 0; y + 8 < box.height; y += 4) {
            double swing = y % 8 == 0 ? 2.5 : -2.5;
            canvas_line(canvas, x - swing, box.y + y + 1, x + swing, box.y + y + 5, 1);
        }
        canvas_paint(canvas, FAINT_INK);
        g_autofree char *length = text_seconds((double)(piece->start - piece[-1].end) / 1e9);
        g_autofree char *label = g_strdup_printf("%s idle", length);
        double width = canvas_text_width(label, 11);
        double left = fmax(fmin(x - width / 2, WIDTH - width - 4), free_from);
        if (left < x && left + width < WIDTH) {
            canvas_text(canvas, left, box.y - 10, label,
                        (TextStyle){.size = 11, .colour = FAINT_INK});
            free_from = left + width + 10;
        }
    }
}

static void draw_lanes(Canvas *canvas, const Chart *chart)
{
    for (guint i = 0; i < chart->lane_count; i++) {
        double top = lane_top(chart, i);
        canvas_fill(canvas, (Box){chart->box.x, top, chart->box.width, LANE_HEIGHT}, LANE_COLOUR);
        canvas_text(canvas, chart->box.x - 10, top + LANE_HEIGHT / 2.0, chart->lanes[i].name,
                    (TextStyle){13, INK, .anchor = 1});
    }
}

static void draw_bar(Canvas *canvas, Box bar, const char *name, guint colour)
{
    /* Leave a thin gap between this span and the next. */
    bar.width -= 0.5;
    canvas_fill(canvas, bar, canvas_palette[colour]);
    const char *direction = strstr(name, " to ");
    if (direction != NULL && bar.width < canvas_text_width(name, TEXT_SIZE) + 8)
        name = direction + 1;
    if (bar.width >= fmin(60, canvas_text_width(name, TEXT_SIZE) + 8))
        canvas_text(
            canvas, bar.x + bar.width / 2, bar.y + bar.height / 2, name,
            (TextStyle){TEXT_SIZE, PAPER, 0.5, .max_width = bar.width - 8, .is_bold = TRUE});
}

/*
 * Stacks the colours by their share of the time. A column of many spans is paler the more it is
 * idle.
 */
static void draw_column(Canvas *canvas, const Column *column, Box box)
{
    double total = 0;
    for (int i = 0; i < PALETTE_SIZE; i++)
        total += column->widths[i];
    double strength = column->count <= 3 ? 1 : 0.4 + 0.6 * fmin(total / COLUMN_WIDTH, 1);
    for (int i = 0; i < PALETTE_SIZE; i++) {
        box.height = LANE_HEIGHT * column->widths[i] / total;
        canvas_fill(canvas, box, colour_mix(LANE_COLOUR, canvas_palette[i], strength));
        box.y += box.height;
    }
}

static int letter_of(ActivityKind kind)
{
    return kind == ACTIVITY_KERNEL           ? '#'
           : kind == ACTIVITY_HOST_TO_DEVICE ? '>'
           : kind == ACTIVITY_DEVICE_TO_HOST ? '<'
                                             : '=';
}

static void write_letters(const Chart *chart, Lane *lane, double from, double to, int letter)
{
    double scale = TEXT_COLUMNS / chart->box.width;
    int first = MIN((int)((from - chart->box.x) * scale + 0.5), TEXT_COLUMNS - 1);
    int end = CLAMP((int)((to - chart->box.x) * scale + 0.5), first + 1, TEXT_COLUMNS);
    memset(lane->letters + first, letter, end - first);
}

static void draw_spans(Canvas *canvas, Chart *chart)
{
    /*
     * Spans can overlap in a shared lane. Skipping the part already drawn keeps the work bounded.
     */
    double drawn_to[MAX_LANES] = {0};
    for (guint i = 0; i < chart->schedule->spans->len; i++) {
        const Span *span = &g_array_index(chart->schedule->spans, Span, i);
        guint lane = lane_of(chart, span),
              colour = schedule_colour(chart->schedule, span->operation);
        double from = fmax(position(chart, span->start), drawn_to[lane]),
               to = position(chart, span->end);
        if (to < from)
            continue;
        drawn_to[lane] = to;
        write_letters(chart, &chart->lanes[lane], from, to, letter_of(span->operation->kind));
        if (to - from >= 1.5 * COLUMN_WIDTH) {
            draw_bar(canvas, (Box){from, lane_top(chart, lane), to - from, LANE_HEIGHT},
                     span->operation->name, colour);
            continue;
        }
        Column *column =
            &chart->lanes[lane].columns[MIN((int)((from + to) / 2 / COLUMN_WIDTH), COLUMNS - 1)];
        column->widths[colour] += fmax(to - from, 1e-9);
        column->count++;
    }
}

static void draw_columns(Canvas *canvas, const Chart *chart)
{
    for (guint lane = 0; lane < chart->lane_count; lane++)
        for (int i = 0; i < COLUMNS; i++)
            if (chart->lanes[lane].columns[i].count > 0)
                draw_column(canvas, &chart->lanes[lane].columns[i],
                            (Box){i * COLUMN_WIDTH, lane_top(chart, lane), COLUMN_WIDTH, 0});
}

/* Returns the y below the legend. Without a canvas it only measures. */
static double draw_legend(Canvas *canvas, const Chart *chart)
{
    const Schedule *schedule = chart->schedule;
    guint listed = 0;
    double x = chart->box.x, y = chart->box.y + chart->box.height + 38;
    for (guint i = 0; i < PALETTE_SIZE && listed < schedule->operations->len; i++) {
        if (i < MINOR_COLOUR && schedule->coloured[i] == NULL)
            continue;
        const char *name = i < MINOR_COLOUR ? schedule->coloured[i]->name : "others";
        listed++;
        double width = fmin(canvas_text_width(name, TEXT_SIZE), 220);
        if (x + 15 + width > WIDTH - MARGIN) {
            x = chart->box.x;
            y += 20;
        }
        if (canvas != NULL) {
            canvas_fill(canvas, (Box){x, y - 5, 10, 10}, canvas_palette[i]);
            canvas_text(canvas, x + 15, y, name, (TextStyle){TEXT_SIZE, INK, .max_width = 220});
        }
        x += width + 34;
    }
    return y + 18;
}

static char *plain_text(const Chart *chart)
{
    const Schedule *schedule = chart->schedule;
    g_autofree char *elapsed = text_seconds((double)(schedule->end - schedule->start) / 1e9);
    g_autofree char *title =
        g_strdup_printf("%s timeline of %s (# kernel, > to device, < to host, = other%s)",
                        schedule->timeline->device, elapsed,
                        chart->piece_count > 1 ? "; long idle times are shortened" : "");
    g_autoptr(Table) table = table_new(title, WORDS("", ""));
    for (guint i = 0; i < chart->lane_count; i++) {
        table_add(table, "%s", chart->lanes[i].name);
        table_add(table, "|%s|", chart->lanes[i].letters);
    }
    return table_text(table);
}

void timeline_show_picture(const Schedule *schedule, EventSink sink)
{
    g_autoptr(Chart) chart = chart_new(schedule);
    chart->box.y += chart->piece_count > 1 ? 10 : 0;
    g_autoptr(Canvas) canvas = canvas_new(WIDTH, (int)draw_legend(NULL, chart));
    draw_lanes(canvas, chart);
    draw_ticks(canvas, chart);
    draw_cuts(canvas, chart);
    draw_spans(canvas, chart);
    draw_columns(canvas, chart);
    draw_legend(canvas, chart);
    g_autofree char *text = plain_text(chart);
    canvas_show(canvas, text, sink);
}
