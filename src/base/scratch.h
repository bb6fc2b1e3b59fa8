/* A kernel's private folder. A janitor process removes it, and kills every process that the
 * kernel started, when the kernel ends in any way. */
#pragma once

#include "base/process.h"

typedef struct {
    char *path;
    int lock;     /* tells later janitors that the folder is in use */
    int lifeline; /* a pipe to the janitor, which cleans up when it closes */
    Process *janitor;
} Scratch;

/* Whether no other user but root can rename or remove what we put in this folder. */
gboolean folder_guards_entries(const char *path);

Scratch *scratch_new(const char *parent, GError **error);
/*
 * Recreates the folder if a /tmp cleaner has removed it, and restarts the janitor if it was killed.
 */
gboolean scratch_restore(Scratch *scratch, GError **error);
/* Returns when the janitor is done. */
void scratch_free(Scratch *scratch);
