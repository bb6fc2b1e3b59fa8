/* Moves one element for each lane between memory and a register. */
#pragma once

#include <string.h>

#include "simulator/execute/state.h"

/* Where some lanes of a warp access one piece of memory. */
typedef struct {
    char *bytes;
    uint32_t lanes;
    uint8_t size;
    bool is_row; /* all 32 lanes, at consecutive elements */
    uint32_t offsets[LANES];
} Span;

void span_read(const Span *span, void *values);
void span_write(const Span *span, const void *values);
/* Applies an atomic, lane by lane. `old` may be NULL. Tells whether memory has changed. */
bool span_update(const Span *span, Combine combine, const void *b, const void *c, void *old);

static inline uint64_t lane_value(const void *values, unsigned size, unsigned lane)
{
    return size == 8 ? ((const uint64_t *)values)[lane] : ((const uint32_t *)values)[lane];
}

static inline void set_lane_value(void *values, unsigned size, unsigned lane, uint64_t value)
{
    if (size == 8)
        ((uint64_t *)values)[lane] = value;
    else
        ((uint32_t *)values)[lane] = (uint32_t)value;
}

ALWAYS_INLINE uint64_t load_element(const char *bytes, unsigned size)
{
    uint64_t value = 0;
    memcpy(&value, bytes, size);
    return value;
}
