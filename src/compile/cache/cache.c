#include "compile/cache/cache.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <utime.h>

#include "base/error.h"
#include "base/files.h"
#include "base/scratch.h"
#include "base/text.h"

#define STATS_FILE "stats"

/* Bytes that this process has written to the cache but not yet added to the stats file. */
static gssize unreported_bytes;

/* Whoever can rename things in `parent` could swap our folder for one with their binaries. */
static gboolean is_private(const char *parent, const char *folder)
{
    struct stat status;
    return folder_guards_entries(parent) && lstat(folder, &status) == 0 &&
           S_ISDIR(status.st_mode) && status.st_uid == getuid() &&
           (status.st_mode & (S_IRWXG | S_IRWXO)) == 0;
}

static char *cache_parent(const Settings *settings, char *const *env)
{
    if (settings->cache_dir != NULL)
        return g_canonicalize_filename(settings->cache_dir, NULL);
    if (env_get(env, "XDG_CACHE_HOME") != NULL)
        return g_canonicalize_filename("cucell", env_get(env, "XDG_CACHE_HOME"));
    return g_build_filename(g_get_user_cache_dir(), "cucell", NULL);
}

char *cache_open(const Settings *settings, char *const *env, GError **error)
{
    g_autofree char *parent = cache_parent(settings, env);
    g_autofree char *folder = g_strdup_printf("%s/user-%u", parent, (unsigned)getuid());
    if (g_mkdir_with_parents(folder, 0700) != 0 || access(folder, W_OK) != 0)
        fail_errno(error, "Cannot write to the cache %s", folder);
    else if (!is_private(parent, folder))
        fail(error, ERROR_SETUP, "Other users could change the cache %s.", folder);
    else
        return g_steal_pointer(&folder);
    return NULL;
}

char *cache_open_or_temporary(const Settings *settings, char *const *env, const char *temporary,
                              GError **problem)
{
    char *cache = cache_open(settings, env, problem);
    if (cache == NULL) {
        cache = g_build_filename(temporary, "cache", NULL);
        g_mkdir_with_parents(cache, 0700);
    }
    return cache;
}

void cache_count_bytes(gint64 size)
{
    g_atomic_pointer_add(&unreported_bytes, size);
}

char *cache_path(const char *cache, Hash key, const char *suffix)
{
    return g_strconcat(cache, "/", hash_text(key).digits, suffix, NULL);
}

GVariant *cache_read(const char *cache, Hash key, const GVariantType *type)
{
    g_autofree char *path = cache_path(cache, key, "");
    g_autofree char *data = NULL;
    gsize size = 0;
    if (!g_file_get_contents(path, &data, &size, NULL) || size < sizeof(Hash))
        return NULL;
    size -= sizeof(Hash);
    Hash checksum = key;
    hash_add(&checksum, data, size);
    if (memcmp(&checksum, data + size, sizeof checksum) != 0)
        return NULL;
    g_utime(path, NULL);
    g_autoptr(GBytes) bytes = g_bytes_new_take(g_steal_pointer(&data), size);
    return g_variant_ref_sink(g_variant_new_from_bytes(type, bytes, TRUE));
}

void cache_write(const char *cache, Hash key, GVariant *entry)
{
    g_autoptr(GVariant) owned = g_variant_ref_sink(entry);
    gsize size = g_variant_get_size(owned);
    g_autofree char *data = g_malloc(size + sizeof(Hash));
    g_variant_store(owned, data);
    Hash checksum = key;
    hash_add(&checksum, data, size);
    memcpy(data + size, &checksum, sizeof checksum);
    g_autofree char *path = cache_path(cache, key, "");
    /* Renaming over a file makes ext4 flush it first. */
    g_unlink(path);
    if (g_file_set_contents_full(path, data, (gssize)(size + sizeof checksum),
                                 G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING,
                                 0600, NULL))
        cache_count_bytes((gint64)(size + sizeof checksum));
}

gboolean cache_adopt(const char *cache, Hash key, const char *suffix, const char *path)
{
    g_autofree char *target = cache_path(cache, key, suffix);
    struct stat status;
    if (stat(path, &status) != 0 || g_rename(path, target) != 0)
        return FALSE;
    cache_count_bytes(status.st_size);
    return TRUE;
}

typedef struct {
    char *path;
    gint64 size, used;
} CacheFile;

static void entry_clear(gpointer entry)
{
    g_free(((CacheFile *)entry)->path);
}

static int compare_use(gconstpointer a, gconstpointer b)
{
    gint64 difference = ((const CacheFile *)b)->used - ((const CacheFile *)a)->used;
    return (difference > 0) - (difference < 0);
}

/* Most recently used first. A file from cache_adopt() takes the time of the entry with its key. */
static GArray *list_entries(const char *cache)
{
    GArray *entries = g_array_new(FALSE, FALSE, sizeof(CacheFile));
    g_array_set_clear_func(entries, entry_clear);
    g_auto(GStrv) names = folder_list(cache);
    for (char **name = names; *name != NULL; name++) {
        g_autofree char *path = g_build_filename(cache, *name, NULL);
        g_autofree char *owner = g_strdup_printf("%s/%.*s", cache, (int)strcspn(*name, "."), *name);
        struct stat status;
        if (g_str_equal(*name, STATS_FILE) || lstat(path, &status) != 0)
            continue;
        CacheFile entry = {.size = status.st_size};
        if (!g_str_equal(owner, path))
            lstat(owner, &status);
        entry.used = status.st_mtim.tv_sec * G_USEC_PER_SEC + status.st_mtim.tv_nsec / 1000;
        entry.path = g_steal_pointer(&path);
        g_array_append_val(entries, entry);
    }
    g_array_sort(entries, compare_use);
    return entries;
}

static void trim(const char *cache, gint64 budget, CacheStats *stats)
{
    g_autoptr(GArray) entries = list_entries(cache);
    stats->bytes = stats->files = 0;
    for (guint i = 0; i < entries->len; i++) {
        const CacheFile *entry = &g_array_index(entries, CacheFile, i);
        if (stats->bytes + entry->size >= budget) {
            g_unlink(entry->path);
        } else {
            stats->bytes += entry->size;
            stats->files++;
        }
    }
}

static int lock_stats(const char *cache, CacheStats *stats)
{
    g_autofree char *path = g_build_filename(cache, STATS_FILE, NULL);
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    flock(fd, LOCK_EX);
    if (pread(fd, stats, sizeof *stats, 0) != sizeof *stats ||
        (guint64)(stats->hits | stats->misses | stats->bytes) >> 60 != 0)
        *stats = (CacheStats){.bytes = G_MAXINT64 / 32};
    return fd;
}

void cache_maintain(const char *cache, gint64 hits, gint64 misses, gint64 limit)
{
    CacheStats stats;
    g_auto(Fd) fd = lock_stats(cache, &stats);
    stats.hits += hits;
    stats.misses += misses;
    stats.bytes += (gssize)g_atomic_pointer_and(&unreported_bytes, 0);
    /* Trim to 90%, so that the next few builds need not scan the folder again. */
    if (stats.bytes > limit)
        trim(cache, limit / 10 * 9, &stats);
    (void)!pwrite(fd, &stats, sizeof stats, 0);
}

CacheStats cache_stats(const char *cache)
{
    CacheStats stats;
    g_auto(Fd) fd = lock_stats(cache, &stats);
    trim(cache, G_MAXINT64, &stats);
    return stats;
}

void cache_clear(const char *cache)
{
    CacheStats stats;
    g_auto(Fd) fd = lock_stats(cache, &stats);
    trim(cache, 0, &stats);
    (void)!ftruncate(fd, 0);
}
