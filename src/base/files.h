/* Helpers for descriptors, files and temporary folders. */
#pragma once

#include <glib.h>
#include <unistd.h>

/* g_auto(Fd) closes a descriptor at the end of its scope. */
typedef int Fd;
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(Fd, close, -1)
void fd_clear(int *fd);
/* Sets errno when it fails. */
gboolean fd_write_all(int fd, const void *data, gsize size);

/* The file's text, with any bad UTF-8 replaced. */
char *file_read_text(const char *path, GError **error);
gboolean file_is_program(const char *path);
/* The sorted names in a folder. Empty when it cannot be read. */
GStrv folder_list(const char *path);
GStrv folder_list_or_fail(const char *path, GError **error);
/* The paths that match `pattern` below `root`, highest version first. `root` is taken literally. */
GStrv files_matching(const char *root, const char *pattern);

/* The path of one of cucell's own helper files. */
char *installed_path(const char *name);

/* A temporary folder that is removed with this handle. */
typedef struct {
    char *path;
    int fd;
} Folder;

Folder *folder_new(const char *parent, GError **error);
void folder_free(Folder *folder);
/* Frees the handle but leaves the folder on disk, to be removed with its parent. */
void folder_leave(Folder *folder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Folder, folder_free)

char *folder_path(const Folder *folder, const char *name);
/* NULL when the file cannot be read. A NUL follows the last byte. */
GBytes *folder_read(const Folder *folder, const char *name);
/* A size of -1 means that `data` is a string. */
gboolean folder_write(const Folder *folder, const char *name, const void *data, gssize size,
                      GError **error);
gboolean folder_copy_in(const Folder *folder, const char *name, const char *source, GError **error);
gboolean folder_link(const Folder *folder, const char *name, const char *target, GError **error);
