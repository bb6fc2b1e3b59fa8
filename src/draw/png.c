#include "draw/png.h"

#include <png.h>

GBytes *png_encode(const guint8 *pixels, int width, int height, int channels, gboolean is_flat)
{
    static const png_uint_32 formats[] = {PNG_FORMAT_GRAY, PNG_FORMAT_GA, PNG_FORMAT_RGB,
                                          PNG_FORMAT_RGBA};
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = width,
                       .height = height,
                       .format = formats[channels - 1],
                       .flags = is_flat ? PNG_IMAGE_FLAG_FAST : 0};
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
    void *bytes = g_malloc(size);
    if (!png_image_write_to_memory(&image, bytes, &size, FALSE, pixels, 0, NULL))
        size = 0;
    return g_bytes_new_take(g_realloc(bytes, size), size);
}
