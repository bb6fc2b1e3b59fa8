#include "simulator/execute/span.h"

/* Gives the compiler a copy of the loop for each size of element. */
#define FOR_SIZE(size, function, ...)                                                              \
    ((size) == 4   ? function(4, __VA_ARGS__)                                                      \
     : (size) == 8 ? function(8, __VA_ARGS__)                                                      \
     : (size) == 1 ? function(1, __VA_ARGS__)                                                      \
                   : function(2, __VA_ARGS__))

ALWAYS_INLINE void read_sized(unsigned size, const Span *span, void *restrict values)
{
    const char *bytes = span->bytes;
    if (span->is_row) {
        bytes += span->offsets[0];
        for (size_t lane = 0; size < 4 && lane < LANES; lane++)
            ((uint32_t *)values)[lane] =
                size == 1 ? ((const uint8_t *)bytes)[lane] : ((const uint16_t *)bytes)[lane];
        if (size >= 4)
            memcpy(values, bytes, (size_t)LANES * size);
    } else if (span->lanes == ALL_LANES) {
#pragma GCC unroll 8
        for (unsigned lane = 0; lane < LANES; lane++)
            set_lane_value(values, size, lane, load_element(bytes + span->offsets[lane], size));
    } else {
        EACH_ACTIVE(lane, span->lanes)
            set_lane_value(values, size, lane, load_element(bytes + span->offsets[lane], size));
    }
}

void span_read(const Span *span, void *values)
{
    FOR_SIZE(span->size, read_sized, span, values);
}

ALWAYS_INLINE void write_sized(unsigned size, const Span *span, const void *restrict values)
{
    char *bytes = span->bytes;
    if (span->is_row) {
        bytes += span->offsets[0];
        for (size_t lane = 0; size < 4 && lane < LANES; lane++)
            memcpy(bytes + lane * size, (const uint32_t *)values + lane, size);
        if (size >= 4)
            memcpy(bytes, values, (size_t)LANES * size);
        return;
    }
    EACH_ACTIVE(lane, span->lanes) {
        uint64_t value = lane_value(values, size, lane);
        memcpy(bytes + span->offsets[lane], &value, size);
    }
}

void span_write(const Span *span, const void *values)
{
    FOR_SIZE(span->size, write_sized, span, values);
}

ALWAYS_INLINE bool update_sized(unsigned size, const Span *span, Combine combine, const void *b,
                                const void *c, void *old)
{
    bool has_changed = false;
    EACH_ACTIVE(lane, span->lanes) {
        char *place =
            span->bytes + (span->is_row ? span->offsets[0] + lane * size : span->offsets[lane]);
        uint64_t before = load_element(place, size);
        uint64_t after = combine(before, lane_value(b, size, lane), lane_value(c, size, lane));
        memcpy(place, &after, size);
        has_changed |= load_element(place, size) != before;
        if (old != NULL)
            set_lane_value(old, size, lane, before);
    }
    return has_changed;
}

bool span_update(const Span *span, Combine combine, const void *b, const void *c, void *old)
{
    return FOR_SIZE(span->size, update_sized, span, combine, b, c, old);
}
