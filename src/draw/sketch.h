/* Pictures in characters, for terminals. */
#pragma once

#include "wire/display.h"

#include <glib.h>

/* Returns the value at `index`, scaled from 0 to 1, or NaN. */
typedef double (*SketchLevel)(gconstpointer source, gsize index);

/* Appends lines of shaded characters, each after a newline. Denser ones are higher levels. */
void sketch_grid(GString *text, Extent extent, SketchLevel level, gconstpointer source);
/* One character of a sparkline, for a level from 0 to 1. NaN gives a space. */
const char *sketch_bar(double level);
