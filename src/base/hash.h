/* 128-bit content hashes, for cache keys and checksums. */
#pragma once

#include <glib.h>

typedef struct {
    guint64 low, high;
} Hash;

typedef struct {
    char digits[33];
} HashText;

/* Each call mixes one more field into `hash`. Adding "ab", "c" differs from adding "a", "bc". */
void hash_add(Hash *hash, const void *data, gsize size);
void hash_add_text(Hash *hash, const char *text);
void hash_add_words(Hash *hash, char *const *words);
/* False when the file cannot be read. */
gboolean hash_add_file(Hash *hash, const char *path);

gboolean hash_equal(Hash a, Hash b);
HashText hash_text(Hash hash);
