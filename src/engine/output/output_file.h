/* A file for the output that exceeds the notebook's limit. It is in the user's cache, so it
 * outlasts the kernel, and goes like any other entry when the cache is full. */
#pragma once

#include "cell/settings.h"

typedef struct {
    char *folder, *path;
    int fd;
    gint64 size, limit, cache_size;
    const char *limit_name; /* the setting that decided the limit */
    gboolean is_cut;        /* more came than the limit allows */
    GError *error;          /* set if the file could not be created or written */
} OutputFile;

/* `folder` is the cache. */
OutputFile *output_file_new(const char *folder, const Settings *settings);
/* Frees the handle and leaves the file on disk. */
void output_file_free(OutputFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OutputFile, output_file_free)

/* A failed write removes the file, to free the space on a full disk. */
void output_file_append(OutputFile *file, const char *bytes, gsize size);
void output_file_remove(OutputFile *file);
