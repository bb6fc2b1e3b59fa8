#include "base/hash.h"

#include <stdio.h>
#include <string.h>
#include <xxhash.h>

void hash_add(Hash *hash, const void *data, gsize size)
{
    XXH128_hash_t field = XXH3_128bits(data, size);
    guint64 both[] = {hash->low, hash->high, field.low64, field.high64};
    XXH128_hash_t folded = XXH3_128bits(both, sizeof both);
    *hash = (Hash){folded.low64, folded.high64};
}

void hash_add_text(Hash *hash, const char *text)
{
    hash_add(hash, text, text != NULL ? strlen(text) + 1 : 0);
}

void hash_add_words(Hash *hash, char *const *words)
{
    for (; *words != NULL; words++)
        hash_add_text(hash, *words);
    hash_add_text(hash, NULL);
}

/* Uses read rather than mmap, which would raise SIGBUS if the file were truncated meanwhile. */
gboolean hash_add_file(Hash *hash, const char *path)
{
    FILE *file = fopen(path, "rbe");
    if (file == NULL)
        return FALSE;
    char block[64 * 1024];
    for (gsize size = 0; (size = fread(block, 1, sizeof block, file)) > 0;)
        hash_add(hash, block, size);
    gboolean complete = !ferror(file);
    return fclose(file) == 0 && complete;
}

gboolean hash_equal(Hash a, Hash b)
{
    return a.low == b.low && a.high == b.high;
}

HashText hash_text(Hash hash)
{
    HashText text;
    g_snprintf(text.digits, sizeof text.digits,
               "%016" G_GINT64_MODIFIER "x%016" G_GINT64_MODIFIER "x", hash.high, hash.low);
    return text;
}
