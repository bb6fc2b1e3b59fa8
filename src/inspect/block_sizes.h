/* Finds the block sizes of a kernel's launches by reading the source code. No I/O. */
#pragma once

#include <glib.h>

typedef struct {
    int threads;
    int dynamic_shared; /* in bytes */
} BlockSize;

enum { SIZE_UNKNOWN = -1 };

/* The distinct BlockSizes of the `name<<<...>>>` in `code`, which has no comments. Sizes made of
 * literals and of names that are set only once are worked out, and any other is SIZE_UNKNOWN. */
GArray *block_sizes_find(const char *code, const char *name);
