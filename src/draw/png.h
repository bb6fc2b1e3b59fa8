/* Encodes pixels as PNG. */
#pragma once

#include <glib.h>

/*
 * Encodes 8-bit pixels of 1 to 4 channels. `is_flat` picks faster compression, which suits charts.
 */
GBytes *png_encode(const guint8 *pixels, int width, int height, int channels, gboolean is_flat);
