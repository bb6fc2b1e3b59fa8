/* Pixels and image files. */
#include <string.h>

#include "base/emit.h"
#include "base/text.h"
#include "draw/picture_kinds.h"
#include "draw/png.h"
#include "draw/sketch.h"

/* A smaller image is enlarged, since a browser would show a speck or blur it. */
enum { SMALL_SIDE = 128, ENLARGED_SIDE = 256 };

typedef struct {
    const guint8 *bytes;
    int width, height, channels;
} Pixels;

static double brightness(gconstpointer source, gsize index)
{
    const Pixels *pixels = source;
    const guint8 *pixel = pixels->bytes + index * pixels->channels;
    double grey =
        pixels->channels < 3 ? pixel[0] : 0.3 * pixel[0] + 0.59 * pixel[1] + 0.11 * pixel[2];
    double alpha = pixels->channels % 2 == 0 ? pixel[pixels->channels - 1] : 255;
    return grey * alpha / (255 * 255);
}

static GBytes *encode_enlarged(Pixels pixels, int zoom)
{
    int width = pixels.width * zoom, height = pixels.height * zoom;
    g_autofree guint8 *large = g_malloc((gsize)width * height * pixels.channels);
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++)
            memcpy(large + (gsize)(y * width + x) * pixels.channels,
                   pixels.bytes + (gsize)(y / zoom * pixels.width + x / zoom) * pixels.channels,
                   pixels.channels);
    return png_encode(large, width, height, pixels.channels, FALSE);
}

static GBytes *encode(Pixels pixels)
{
    int side = MAX(pixels.width, pixels.height);
    if (side <= SMALL_SIDE)
        return encode_enlarged(pixels, ENLARGED_SIDE / side);
    return png_encode(pixels.bytes, pixels.width, pixels.height, pixels.channels, FALSE);
}

gboolean picture_show_image(Picture *picture)
{
    static const char *const formats[] = {"grey", "grey and alpha", "RGB", "RGBA"};
    const PictureHeader *header = &picture->header;
    gsize area = picture_area(picture, IMAGE_MAX_SIDE, IMAGE_MAX_SIDE);
    if (area == 0 || header->count < 1 || header->count > 4)
        return FALSE;
    Pixels pixels = {reader_take(&picture->body, area * header->count), header->sent.columns,
                     header->sent.rows, header->count};
    if (pixels.bytes == NULL)
        return FALSE;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "Image of %d × %d pixels, %s", header->full.columns, header->full.rows,
                    formats[pixels.channels - 1]);
    sketch_grid(text, header->sent, brightness, &pixels);
    g_autoptr(GBytes) png = encode(pixels);
    emit_display(picture->sink,
                 &(Display){.text = text->str, .image = png, .image_type = "image/png"});
    return TRUE;
}

static const char *image_type(const char *bytes, gsize size)
{
    g_autofree char *start = g_strndup(bytes, MIN(size, 4096));
    if (g_str_has_prefix(start, "\x89PNG\r\n"))
        return "image/png";
    if (g_str_has_prefix(start, "\xff\xd8\xff"))
        return "image/jpeg";
    if (g_str_has_prefix(start, "GIF8"))
        return "image/gif";
    return text_matches(start, "<svg[\\s>]") ? "image/svg+xml" : NULL;
}

gboolean picture_show_file(Picture *picture)
{
    g_autofree char *path = reader_label(&picture->body);
    gsize size = picture->body.left;
    const char *bytes = reader_take(&picture->body, size);
    if (bytes == NULL)
        return FALSE;
    const char *type = image_type(bytes, size);
    if (type == NULL) {
        emit_note(picture->sink, "cucell_show_file: %s is not a PNG, JPEG, GIF or SVG image", path);
        return TRUE;
    }
    g_autofree char *size_text = text_bytes((double)size);
    g_autofree char *text = g_strdup_printf("Image %s (%s, %s)", path, type, size_text);
    Display display = {.text = text};
    g_autoptr(GBytes) image = g_bytes_new(bytes, size);
    g_autofree char *html = NULL;
    if (g_str_equal(type, "image/png") || g_str_equal(type, "image/jpeg")) {
        display.image = image;
        display.image_type = type;
    } else {
        /* An untrusted notebook hides SVG output and nbconvert drops GIF, but both keep <img>. */
        g_autofree char *base64 = g_base64_encode((const guchar *)bytes, size);
        display.html = html = g_strdup_printf("<img src=\"data:%s;base64,%s\">", type, base64);
    }
    emit_display(picture->sink, &display);
    return TRUE;
}
