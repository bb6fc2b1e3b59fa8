#include "engine/output/output_file.h"

#include <errno.h>
#include <fcntl.h>

#include "base/error.h"
#include "base/files.h"
#include "compile/cache/cache.h"

OutputFile *output_file_new(const char *folder, const Settings *settings)
{
    OutputFile *file = g_new0(OutputFile, 1);
    file->folder = g_strdup(folder);
    file->cache_size = settings->cache_size;
    file->limit = MIN(settings->output_file_limit, settings->cache_size / 2);
    file->limit_name = file->limit < settings->output_file_limit ? "half of CUCELL_CACHE_SIZE"
                                                                 : "CUCELL_OUTPUT_FILE_LIMIT";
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
    if (file->fd >= 0) {
        cache_count_bytes(file->size);
        cache_maintain(file->folder, 0, 0, file->cache_size);
    }
    g_free(file->folder);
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
