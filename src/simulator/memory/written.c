#include "simulator/memory/written.h"

#include <string.h>

/* With no source, the bit is set. */
static void copy_bit(uint8_t *target, uint64_t to, const uint8_t *source, uint64_t from)
{
    unsigned bit = source != NULL ? source[from / 8] >> from % 8 & 1 : 1;
    target[to / 8] = (uint8_t)((target[to / 8] & ~(1U << to % 8)) | bit << to % 8);
}

static void copy_bits(uint8_t *target, uint64_t to, const uint8_t *source, uint64_t from,
                      uint64_t count)
{
    for (; count > 0 && to % 8 != 0; count--)
        copy_bit(target, to++, source, from++);
    if (source == NULL) {
        memset(target + to / 8, UINT8_MAX, count / 8);
    } else {
        const uint8_t *bytes = source + from / 8;
        for (uint64_t i = 0; i < count / 8; i++)
            target[to / 8 + i] = (uint8_t)((bytes[i] | bytes[i + 1] << 8) >> from % 8);
    }
    for (uint64_t i = count / 8 * 8; i < count; i++)
        copy_bit(target, to + i, source, from + i);
}

void written_copy(const Allocation *target, uint64_t to, const Allocation *source, uint64_t from,
                  uint64_t size)
{
    if (target != NULL && target->written != NULL)
        copy_bits(target->written, to - target->base, source != NULL ? source->written : NULL,
                  source != NULL ? from - source->base : 0, size);
}
