/* Tab and Shift+Tab. Every call is safe on any thread. */
#pragma once

#include <glib.h>

typedef struct Assistant Assistant;

typedef struct {
    const char *cwd;
    const char *toolkit_include; /* the folder of cuda_runtime.h, or NULL */
    const char *groups_folder;   /* one subfolder for each group; may not exist */
} AssistContext;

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
