#include "simulator/ptx/arena.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CACHE_LINE = 64, PIECE_ALIGNMENT = 16, CHUNK_SIZE = 32 << 10, FIRST_CAPACITY = 4 };

typedef struct Chunk {
    struct Chunk *next;
    _Alignas(PIECE_ALIGNMENT) char bytes[];
} Chunk;

struct Arena {
    Chunk *chunks;
    char *unused;
    size_t unused_size;
};

static void *or_exit(void *memory)
{
    if (memory == NULL) {
        fputs("cucell: there is not enough memory to run the kernels on the CPU\n", stderr);
        _Exit(EXIT_FAILURE);
    }
    return memory;
}

/* Never 0, so that each allocation has an address of its own. */
static size_t rounded_size(size_t count, size_t size, size_t alignment)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total) || total > SIZE_MAX / 2)
        or_exit(NULL);
    return total == 0 ? alignment : (total + alignment - 1) & ~(alignment - 1);
}

void *must_allocate(size_t count, size_t size)
{
    size_t total = rounded_size(count, size, CACHE_LINE);
    return memset(or_exit(aligned_alloc(CACHE_LINE, total)), 0, total);
}

void *must_reserve(size_t size)
{
    return or_exit(calloc(1, size + 1));
}

Arena *arena_new(void)
{
    return or_exit(calloc(1, sizeof(Arena)));
}

static char *add_chunk(Arena *arena, size_t size)
{
    Chunk *chunk = or_exit(calloc(1, sizeof *chunk + size));
    chunk->next = arena->chunks;
    arena->chunks = chunk;
    return chunk->bytes;
}

void *arena_allocate(Arena *arena, size_t count, size_t size)
{
    size_t total = rounded_size(count, size, PIECE_ALIGNMENT);
    if (total > CHUNK_SIZE / 4)
        return add_chunk(arena, total);
    if (total > arena->unused_size) {
        arena->unused = add_chunk(arena, CHUNK_SIZE);
        arena->unused_size = CHUNK_SIZE;
    }
    char *piece = arena->unused;
    arena->unused += total;
    arena->unused_size -= total;
    return piece;
}

void *arena_copy(Arena *arena, const void *array, size_t count, size_t size)
{
    return count == 0 ? NULL : memcpy(arena_allocate(arena, count, size), array, count * size);
}

char *arena_copy_text(Arena *arena, const char *text, size_t length)
{
    return memcpy(arena_allocate(arena, length + 1, 1), text, length);
}

void arena_free(Arena *arena)
{
    if (arena == NULL)
        return;
    for (Chunk *chunk = arena->chunks, *next; chunk != NULL; chunk = next) {
        next = chunk->next;
        free(chunk);
    }
    free(arena);
}

/* The capacity is the power of two that holds `count`, so it need not be stored. */
void *arena_grow(Arena *arena, void *array, size_t count, size_t size)
{
    if (count == 0)
        return arena_allocate(arena, FIRST_CAPACITY, size);
    if (count < FIRST_CAPACITY || (count & (count - 1)) != 0)
        return array;
    return memcpy(arena_allocate(arena, count * 2, size), array, count * size);
}
