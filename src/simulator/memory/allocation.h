/* One piece of memory that a kernel can reach through a global address. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "wire/simulator.h"

typedef struct {
    uint64_t base, size;
    char *bytes; /* where the contents are; for device memory that is not at `base` */
    Region region;
    bool is_freed;
    const char *name; /* of a variable, as PTX has it; otherwise NULL */
    /* With --sanitize, a bit for each byte that was written. NULL if that is not followed. */
    uint8_t *written; /* byte i has bit i % 8 of written[i / 8] */

    /* These belong to the running launch. */
    _Atomic uint64_t last_writing_launch;
    void *race_history;

    /* These belong to the runtime's API. */
    bool is_registered;    /* it is the program's own memory */
    bool is_being_freed;   /* by work that is still queued */
    uint32_t flags;        /* of pinned memory */
    uint64_t pool;         /* the handle of the pool that it came from, or 0 */
    struct Advice *advice; /* on managed memory; for free() */
} Allocation;
