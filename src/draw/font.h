/* A small stroke font, so that pictures need no font on the machine. */
#pragma once

#include <glib.h>

/* Font units, with y up from the baseline. */
enum { FONT_EM = 20, FONT_CAP_HEIGHT = 14 };

typedef void (*FontPen)(double x0, double y0, double x1, double y1, gpointer data);

gboolean font_can_draw(const char *text);
/* Returns the text's width. `pen` gets each straight piece of its strokes, and may be NULL. */
double font_trace(const char *text, FontPen pen, gpointer data);
