#include "engine/output/output_file.h"

#include <errno.h>
#include <fcntl.h>

#include "base/error.h"
#include "base/files.h"

enum { FILES_KEPT = 3 };

/* Names hold the time, so they sort by age. */
static void remove_old_files(const char *folder)
{
    g_auto(GStrv) newest_first = files_matching(folder, "output-[0-9]*-??????.txt");
    for (guint i = FILES_KEPT - 1; i < g_strv_length(newest_first); i++)
        unlink(newest_first[i]);
}

OutputFile *output_file_new(const char *folder, gint64 limit)
{
    remove_old_files(folder);
    OutputFile *file = g_new0(OutputFile, 1);
    file->limit = limit;
    file->path =
        g_strdup_printf("%s/output-%" G_GINT64_FORMAT "-XXXXXX.txt", folder, g_get_real_time());
    file->fd = g_mkdir_with_parents(folder, 0700) == 0
                   ? g_mkstemp_full(file->path, O_WRONLY | O_CLOEXEC, 0600)
                   : -1;
    if (file->fd < 0)
        fail_errno(&file->error, "Cannot save it in %s", folder);
    return file;
}

void output_file_free(OutputFile *file)
{
    fd_clear(&file->fd);
    g_clear_error(&file->error);
    g_free(file->path);
    g_free(file);
}

void output_file_remove(OutputFile *file)
{
    if (file->fd >= 0)
        unlink(file->path);
    fd_clear(&file->fd);
}

void output_file_append(OutputFile *file, const char *bytes, gsize size)
{
    gsize wanted = MIN(size, (gsize)(file->limit - file->size));
    file->is_cut |= wanted < size;
    if (file->fd < 0)
        return;
    if (fd_write_all(file->fd, bytes, wanted)) {
        file->size += (gssize)wanted;
        return;
    }
    fail_errno(&file->error, "Cannot save it to %s", file->path);
    output_file_remove(file);
}
