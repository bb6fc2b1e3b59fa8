/* A sink that keeps the displays it gets. */
#pragma once

#include <png.h>
#include <string.h>

#include "cucell/events.h"

static GPtrArray *shown_displays;

static inline void shown_free(gpointer data)
{
    Display *display = data;
    const char *texts[] = {display->text, display->html, display->markdown, display->id};
    for (gsize i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free((char *)texts[i]);
    g_bytes_unref(display->image);
    g_free(display);
}

static inline void shown_receive(const Event *event, gpointer data)
{
    (void)data;
    g_assert_cmpint(event->type, ==, EVENT_DISPLAY);
    Display *display = g_memdup2(event->display, sizeof *display);
    g_assert_nonnull(display->text);
    const char **texts[] = {&display->text, &display->html, &display->markdown, &display->id};
    for (gsize i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_assert_true(*texts[i] == NULL || g_utf8_validate(*texts[i], -1, NULL));
        *texts[i] = g_strdup(*texts[i]);
    }
    if (display->image != NULL)
        g_bytes_ref(display->image);
    g_ptr_array_add(shown_displays, display);
}

static const EventSink shown_sink = {shown_receive, NULL};

static inline void shown_reset(void)
{
    g_clear_pointer(&shown_displays, g_ptr_array_unref);
    shown_displays = g_ptr_array_new_with_free_func(shown_free);
}

/* A negative index counts from the end. */
static inline const Display *shown(int index)
{
    guint place = index < 0 ? shown_displays->len + index : (guint)index;
    g_assert_cmpuint(place, <, shown_displays->len);
    return shown_displays->pdata[place];
}

#define assert_has(text, part)                                                                     \
    G_STMT_START                                                                                   \
    {                                                                                              \
        if (strstr(text, part) == NULL)                                                            \
            g_error("line %d: \"%s\" is not in:\n%s", __LINE__, part, text);                       \
    }                                                                                              \
    G_STMT_END

/* Decodes a display's PNG as RGBA. */
static inline guint8 *shown_pixels(const Display *display, png_image *image)
{
    *image = (png_image){.version = PNG_IMAGE_VERSION};
    gsize size = 0;
    const void *bytes = g_bytes_get_data(display->image, &size);
    g_assert_true(png_image_begin_read_from_memory(image, bytes, size));
    image->format = PNG_FORMAT_RGBA;
    guint8 *pixels = g_malloc((gsize)image->width * image->height * 4);
    g_assert_true(png_image_finish_read(image, NULL, pixels, 0, NULL));
    return pixels;
}

static inline guint shown_count_colour(const Display *display, guint32 colour)
{
    png_image image;
    g_autofree guint8 *pixels = shown_pixels(display, &image);
    guint count = 0;
    for (const guint8 *at = pixels; at < pixels + (gsize)image.width * image.height * 4; at += 4)
        count += (guint32)(at[0] << 16 | at[1] << 8 | at[2]) == colour;
    return count;
}
