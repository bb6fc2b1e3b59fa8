/* Memory that is handed out piece by piece and freed all at once. */
#pragma once

#include <stddef.h>

typedef struct Arena Arena;

/* These end the process, with a message, when there is no memory. All they return is zeroed. */
void *must_allocate(size_t count, size_t size); /* aligned to 64 bytes; for free() */
void *must_reserve(size_t size); /* the same, less aligned; a page costs nothing until it is used */
Arena *arena_new(void);
void *arena_allocate(Arena *arena, size_t count, size_t size); /* aligned to 16 bytes */
void *arena_copy(Arena *arena, const void *array, size_t count, size_t size); /* NULL for none */
char *arena_copy_text(Arena *arena, const char *text, size_t length);
void arena_free(Arena *arena);

/* Makes room for one more in an array of `count` that only this function has allocated. */
void *arena_grow(Arena *arena, void *array, size_t count, size_t size);
#define ARENA_APPEND(arena, array, count, ...)                                                     \
    ((array) = arena_grow((arena), (array), (count), sizeof *(array)),                             \
     (array)[(count)++] = (__VA_ARGS__))
