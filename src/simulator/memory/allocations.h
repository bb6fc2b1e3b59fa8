/*
 * All the memory that a kernel can reach through a global address. Allocations lie far apart and
 * their addresses are not used again, so a stray access finds the one that it strayed from.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "wire/simulator.h"

/* Generic addresses of the other state spaces. Each window has 4 GiB, and no allocation in it. */
#define SHARED_WINDOW 0x1F0000000000ULL
#define LOCAL_WINDOW 0x1F0100000000ULL
#define PARAMETER_WINDOW 0x1F0200000000ULL

typedef struct {
    uint64_t base, size;
    char *bytes; /* where the contents are; for device memory that is not at `base` */
    Region region;
    bool is_freed;
    const char *name; /* of a variable, as PTX has it; otherwise NULL */
    /* With --sanitize, a bit for each byte that was written. NULL if that is not followed. */
    uint8_t *written;

    /* These belong to the running launch. */
    _Atomic uint64_t last_writing_launch;
    void *race_history;
} Allocation;

/*
 * The allocation, live or freed, that holds the address or that it has most likely strayed from.
 * NULL if none is near. Any thread may call it, and the result is valid until the launch ends.
 */
Allocation *allocation_near(uint64_t address);

/* malloc and free in a kernel. The first returns 0 when the heap is full. */
uint64_t heap_allocate(uint64_t size, uint64_t alignment);
bool heap_free(uint64_t address); /* false unless it is the start of a live piece of the heap */
