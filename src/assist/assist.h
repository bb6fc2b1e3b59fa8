/* Tab and Shift+Tab. Every call is safe on any thread. */
#pragma once

#include <glib.h>

#include "assist/context.h"

typedef struct Assistant Assistant;

Assistant *assistant_new(void);
void assistant_free(Assistant *assistant);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Assistant, assistant_free)

/* Indexes the toolkit's headers, which the first request would otherwise do. */
void assistant_prepare(Assistant *assistant, const char *toolkit_include);

/* Cursors are byte offsets. Each match replaces the text from `*start` to the cursor. */
GStrv assistant_complete(Assistant *assistant, const AssistContext *context, const char *code,
                         gsize cursor, gsize *start);
/* Plain-text help for the name at the cursor or the call around it, or NULL. */
char *assistant_inspect(Assistant *assistant, const AssistContext *context, const char *code,
                        gsize cursor);
