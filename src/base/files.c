#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "sys/sweep.h"

void fd_clear(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

gboolean fd_write_all(int fd, const void *data, gsize size)
{
    for (gssize count = 0; size > 0; data = (const char *)data + count, size -= (gsize)count)
        if ((count = TEMP_FAILURE_RETRY(write(fd, data, size))) <= 0)
            return FALSE;
    return TRUE;
}

char *file_read_text(const char *path, GError **error)
{
    g_autofree char *bytes = NULL;
    gsize size = 0;
    return g_file_get_contents(path, &bytes, &size, error) ? g_utf8_make_valid(bytes, (gssize)size)
                                                           : NULL;
}

gboolean file_is_program(const char *path)
{
    return access(path, X_OK) == 0 && g_file_test(path, G_FILE_TEST_IS_REGULAR);
}

static int compare_names(gconstpointer a, gconstpointer b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

GStrv folder_list_or_fail(const char *path, GError **error)
{
    g_autoptr(GDir) folder = g_dir_open(path, 0, error);
    if (folder == NULL)
        return NULL;
    GPtrArray *names = words_new();
    for (const char *name = NULL; (name = g_dir_read_name(folder)) != NULL;)
        words_add(names, name);
    g_ptr_array_sort(names, compare_names);
    return words_finish(names);
}

GStrv folder_list(const char *path)
{
    GStrv names = folder_list_or_fail(path, NULL);
    return names != NULL ? names : g_new0(char *, 1);
}

GStrv files_matching(const char *root, const char *pattern)
{
    g_autoptr(GString) full = g_string_new(NULL);
    for (const char *letter = root; *letter != '\0'; letter++)
        g_string_append_printf(full, "%s%c", strchr("\\*?[", *letter) != NULL ? "\\" : "", *letter);
    g_string_append_printf(full, "/%s", pattern);

    GPtrArray *paths = words_new();
    glob_t found;
    if (glob(full->str, GLOB_NOSORT, NULL, &found) == 0) {
        qsort(found.gl_pathv, found.gl_pathc, sizeof *found.gl_pathv, compare_names);
        for (gsize i = found.gl_pathc; i > 0; i--)
            words_add(paths, found.gl_pathv[i - 1]);
    }
    globfree(&found);
    return words_finish(paths);
}

char *installed_path(const char *name)
{
    g_autofree char *executable = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *path = g_build_filename(executable, "../../lib/cucell", name, NULL);
    return g_canonicalize_filename(path, "/");
}

Folder *folder_new(const char *parent, GError **error)
{
    g_autofree char *path = g_build_filename(parent, "XXXXXX", NULL);
    int fd = g_mkdtemp(path) != NULL ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (fd < 0) {
        fail_errno(error, "Cannot create a folder in %s", parent);
        return NULL;
    }
    Folder *folder = g_new(Folder, 1);
    *folder = (Folder){g_steal_pointer(&path), fd};
    return folder;
}

void folder_free(Folder *folder)
{
    sweep_folder(folder->path);
    folder_leave(folder);
}

void folder_leave(Folder *folder)
{
    close(folder->fd);
    g_free(folder->path);
    g_free(folder);
}

char *folder_path(const Folder *folder, const char *name)
{
    return g_build_filename(folder->path, name, NULL);
}

GBytes *folder_read(const Folder *folder, const char *name)
{
    g_autofree char *path = folder_path(folder, name);
    char *data = NULL;
    gsize size = 0;
    return g_file_get_contents(path, &data, &size, NULL) ? g_bytes_new_take(data, size) : NULL;
}

gboolean folder_write(const Folder *folder, const char *name, const void *data, gssize size,
                      GError **error)
{
    g_autofree char *path = folder_path(folder, name);
    /* Before 2.78.1, GLib does not truncate a file that it writes in place. */
    unlink(path);
    return g_file_set_contents_full(path, data, size, G_FILE_SET_CONTENTS_NONE, 0700, error);
}

gboolean folder_copy_in(const Folder *folder, const char *name, const char *source, GError **error)
{
    g_autofree char *data = NULL;
    gsize size = 0;
    return g_file_get_contents(source, &data, &size, error) &&
           folder_write(folder, name, data, (gssize)size, error);
}

gboolean folder_link(const Folder *folder, const char *name, const char *target, GError **error)
{
    return symlinkat(target, folder->fd, name) == 0 ||
           fail_errno(error, "Cannot write to %s", folder->path);
}
