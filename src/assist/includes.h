/* Where headers and other files are. */
#pragma once

#include "assist/context.h"
#include "assist/index.h"

enum { MAX_MATCHES = 1000 };

/* Appends the entries of `folder`/`typed` whose last part starts as typed. Each is only that last
 * part, and a folder ends with a slash. With a `suffixes` pattern, other files are left out. */
void complete_path(const char *folder, const char *typed, const char *suffixes, GPtrArray *matches);
/* The same for what follows `#include <` or `#include "`. */
void complete_include(const AssistContext *context, const char *typed, gboolean is_quoted,
                      GPtrArray *matches);

/* The runtime API, intrinsics and maths that every cell gets. `folder` may be NULL. */
Index *index_toolkit(const char *folder);
/* Adds the headers that `text` includes and `toolkit` lacks, as far as a quick reply allows. */
void index_includes(Index *index, const Index *toolkit, const AssistContext *context,
                    const char *text);
