/* Rewrites text with a list of regular expressions. */
#pragma once

#include <glib.h>

/* Applies text_substitute() for each {pattern, replacement} in turn. Takes `text`. */
char *text_substitute_all(char *text, const char *const rules[][2], gsize count);
