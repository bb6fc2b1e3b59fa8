/* The file that takes the output that a notebook is spared. */
#pragma once

#include <glib.h>

typedef struct {
    char *path;
    int fd;
    gint64 size, limit;
    gboolean is_cut; /* more came than the limit allows */
    GError *error;   /* why there is no file after all */
} OutputFile;

/* Makes `folder` if need be, and removes all but the latest few files from it. */
OutputFile *output_file_new(const char *folder, gint64 limit);
/* The file stays. */
void output_file_free(OutputFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OutputFile, output_file_free)

/* A failed write removes the file, which gives a full disk its room back. */
void output_file_append(OutputFile *file, const char *bytes, gsize size);
void output_file_remove(OutputFile *file);
