#pragma once

#include <glib.h>

/* Encodes 8-bit pixels of 1 to 4 channels. Flat artwork is encoded faster than photographs. */
GBytes *png_encode(const guint8 *pixels, int width, int height, int channels, gboolean is_flat);
