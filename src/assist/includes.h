/* Finds headers and other files, to complete paths and to index what a cell includes. */
#pragma once

#include "assist/context.h"
#include "assist/index.h"

enum { MAX_MATCHES = 1000 };

/*
 * Completes the path `typed`, relative to `folder`. Each match is only the last component, with a
 * slash after a folder. If the regex `suffixes` is given, files must match it.
 */
void complete_path(const char *folder, const char *typed, const char *suffixes, GPtrArray *matches);
/* The same for what follows `#include <` or `#include "`. */
void complete_include(const AssistContext *context, const char *typed, gboolean is_quoted,
                      GPtrArray *matches);

/* The runtime API, intrinsics and maths that every cell gets. `folder` may be NULL. */
Index *index_toolkit(const char *folder);
/* Indexes the headers that `text` includes and `toolkit` lacks, up to a size limit. */
void index_includes(Index *index, const Index *toolkit, const AssistContext *context,
                    const char *text);
