/* Colours one line of code, for light and dark backgrounds alike. */
#pragma once

#include <glib.h>

/* Appends a line of PTX or SASS to both `text`, in a terminal's colours, and `html`. */
void highlight_assembly(GString *text, GString *html, const char *line);
void highlight_source(GString *html, const char *line);
