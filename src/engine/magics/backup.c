#include "engine/magics/backup.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/text.h"
#include "compile/cache/cache.h"

/* What %%writefile wrote is remembered in the build cache, which outlasts the kernel and leaves
 * nothing beside the file. A lost entry costs only a needless copy. */
static char *open_cache(const Execution *execution)
{
    return cache_open_or_temporary(&execution->settings, execution->env,
                                   execution->engine->scratch->path, NULL);
}

static Hash written_key(const char *path)
{
    Hash key = {0};
    hash_add_words(&key, WORDS("written", (char *)path));
    hash_add_file(&key, path);
    return key;
}

void backup_note_written(const Execution *execution, const char *path)
{
    g_autofree char *cache = open_cache(execution);
    if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
        cache_write(cache, written_key(path), g_variant_new_boolean(TRUE));
}

gboolean backup_is_needless(const Execution *execution, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0 ||
        group_file_is_saved(path))
        return TRUE;
    g_autofree char *cache = open_cache(execution);
    g_autoptr(GVariant) written = cache_read(cache, written_key(path), G_VARIANT_TYPE_BOOLEAN);
    return written != NULL;
}

static gboolean holds_text(const char *path, const char *text)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
    return file != NULL && g_mapped_file_get_length(file) == strlen(text) &&
           memcmp(g_mapped_file_get_contents(file), text, strlen(text)) == 0;
}

/* Sets errno when it fails, to EEXIST if `target` is taken. */
static gboolean copy_to_new_file(const char *path, const char *target)
{
    struct stat status;
    g_auto(Fd) from = open(path, O_RDONLY | O_CLOEXEC);
    g_auto(Fd) to =
        from >= 0 && fstat(from, &status) == 0
            ? open(target, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, status.st_mode & 0777)
            : -1;
    if (to < 0)
        return FALSE;
    gssize sent = 0;
    while ((sent = sendfile(to, from, NULL, G_MAXINT)) > 0)
        continue;
    if (sent == 0 && fsync(to) == 0)
        return TRUE;
    unlink(target);
    return FALSE;
}

char *backup_before_replacing(const Execution *execution, const char *path, const char *new_text,
                              GError **error)
{
    if (backup_is_needless(execution, path) || holds_text(path, new_text))
        return g_strdup("");
    for (int number = 1;; number++) {
        g_autofree char *target = g_strdup_printf("%s.~%d~", path, number);
        g_autofree char *shown = path_shown_from(target, execution->cwd);
        if (copy_to_new_file(path, target))
            return g_strconcat(", in place of text that cucell had not saved. That text is now in ",
                               shown, NULL);
        if (errno != EEXIST) {
            fail_errno(error, "The file was left as it is, since its old text cannot be kept in %s",
                       shown);
            return NULL;
        }
    }
}
