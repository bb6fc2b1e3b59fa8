/* A kernel's private folder. A janitor process removes it, and kills every process that the
 * kernel started, when the kernel ends in any way. */
#pragma once

#include "base/process.h"

typedef struct {
    char *path;
    int lock;     /* tells later janitors that the folder is in use */
    int lifeline; /* the janitor acts when this closes */
    Process *janitor;
} Scratch;

/* Whether no other user but root can rename or remove what we put in this folder. */
gboolean folder_guards_entries(const char *path);

Scratch *scratch_new(const char *parent, GError **error);
/* Makes the folder again if a cleaner of temporary files has removed it, and replaces a janitor
 * that was killed. */
gboolean scratch_restore(Scratch *scratch, GError **error);
/* Returns when the janitor is done. */
void scratch_free(Scratch *scratch);
