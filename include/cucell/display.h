/* Shows pictures, plots and tables from a cell's host code, in order with what it prints.
 *
 * Arrays may be in host, device or managed memory. A bad argument shows a message in place of the
 * display, and the program goes on. Any title or label may be NULL. */
#ifndef CUCELL_DISPLAY_H
#define CUCELL_DISPLAY_H

#ifdef __cplusplus
#define CUCELL_OPTIONAL = 0
extern "C" {
#else
#define CUCELL_OPTIONAL
#endif
#pragma GCC visibility push(default)

/* Shows 8-bit pixels, row after row from the top. A pixel has 1 channel (grey), 2 (grey and
 * alpha), 3 (RGB) or 4 (RGBA). */
void cucell_show_image(const void *pixels, int width, int height, int channels);

/* Shows a PNG, JPEG, GIF or SVG file. */
void cucell_show_file(const char *path);

/* Shows a row-major matrix as colours, with their scale. */
void cucell_show_heatmap(const float *values, int rows, int columns,
                         const char *title CUCELL_OPTIONAL);

/* Flags of cucell_show_plot(), for logarithmic axes. */
enum { CUCELL_LOG_X = 1, CUCELL_LOG_Y = 2 };

/* One line of a plot. With a NULL x, the points lie at 0, 1, 2 and so on. */
typedef struct {
    const char *label;
    const float *x;
    const float *y;
    int count;
} cucell_series;

/* Shows a line plot of up to 10 series. NaN and infinity leave a gap. */
void cucell_show_plot(const cucell_series *series, int series_count,
                      const char *title CUCELL_OPTIONAL, const char *x_label CUCELL_OPTIONAL,
                      const char *y_label CUCELL_OPTIONAL, int flags CUCELL_OPTIONAL);

/* Shows a row-major matrix as numbers. Without labels, rows and columns are numbered. */
void cucell_show_table(const float *values, int rows, int columns,
                       const char *const *column_labels CUCELL_OPTIONAL,
                       const char *const *row_labels CUCELL_OPTIONAL);

/* Shows HTML as it is. */
void cucell_show_html(const char *html);

/* Shows Markdown, which may hold LaTeX between dollar signs. */
void cucell_show_markdown(const char *markdown);

/* Shows a progress bar, or moves the one with this label. It is cheap enough for a tight loop. */
void cucell_show_progress(long long done, long long total, const char *label CUCELL_OPTIONAL);

/* Names this thread's next display. It replaces the earlier display of that name, so calling this
 * before each frame makes an animation. */
void cucell_update(const char *name);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#undef CUCELL_OPTIONAL

#endif
