/* The user's build cache on disk: checksummed entries, named by key. Any number of processes may
 * share it, and anything in it may vanish or be damaged at any time. */
#pragma once

#include "base/hash.h"
#include "cell/settings.h"

/* Creates the cache's folder and returns its path. Fails when it cannot be written, or when another
 * user could put something in it. */
char *cache_open(const Settings *settings, char *const *env, GError **error);

/* The same, but where that fails it sets `problem` and returns a cache below `temporary`. */
char *cache_open_or_temporary(const Settings *settings, char *const *env, const char *temporary,
                              GError **problem);

char *cache_path(const char *cache, Hash key, const char *suffix);
/* NULL when the entry is absent or damaged. */
GVariant *cache_read(const char *cache, Hash key, const GVariantType *type);
/* Consumes a floating `entry`. Errors are ignored, since they only cause a later cache miss. */
void cache_write(const char *cache, Hash key, GVariant *entry);
/* Renames the large file at `path` to cache_path(cache, key, suffix), rather than copying it. */
gboolean cache_adopt(const char *cache, Hash key, const char *suffix, const char *path);

/* Counts a file that was written straight into the cache's folder towards its size. */
void cache_count_bytes(gint64 size);

typedef struct {
    gint64 hits, misses;
    gint64 bytes, files;
} CacheStats;

/* Adds to the hit and miss counts, and evicts the least recently used entries when over `limit`. */
void cache_maintain(const char *cache, gint64 hits, gint64 misses, gint64 limit);
CacheStats cache_stats(const char *cache);
void cache_clear(const char *cache);
