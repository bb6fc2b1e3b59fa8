/* A declaration and its comment as plain text. Offsets are those of declarations_scan(). */
#pragma once

#include <glib.h>

/* Without comments, or the macros that only the compiler cares about. */
char *describe_signature(const char *text, gsize start, gsize end);
/* The comment beside or above it, without Doxygen's markup. Empty when there is none. */
char *describe_comment(const char *text, gsize start, gsize end);
