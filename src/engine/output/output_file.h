/* A file for the output that exceeds the notebook's limit. */
#pragma once

#include <glib.h>

typedef struct {
    char *path;
    int fd;
    gint64 size, limit;
    gboolean is_cut; /* more came than the limit allows */
    GError *error;   /* set if the file could not be created or written */
} OutputFile;

/* Makes `folder` if need be, and removes all but the latest few files from it. */
OutputFile *output_file_new(const char *folder, gint64 limit);
/* Frees the handle and leaves the file on disk. */
void output_file_free(OutputFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OutputFile, output_file_free)

/* A failed write removes the file, to free the space on a full disk. */
void output_file_append(OutputFile *file, const char *bytes, gsize size);
void output_file_remove(OutputFile *file);
