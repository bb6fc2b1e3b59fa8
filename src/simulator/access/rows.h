/*
 * The shortest way for the commonest access: a 32-bit word for each of 32 lanes, where each half
 * of the warp takes 16 words in a row or, in a load, all the same word or vector.
 */
#pragma once

#include "simulator/state/span.h"

typedef enum { BY_NARROW_ADDRESS, BY_WIDE_ADDRESS, BY_INDEX } Addressing;

ALWAYS_INLINE Addressing addressing_of(const Op *op)
{
    return op->memory.scale != 0                                             ? BY_INDEX
           : op->memory.space == PTX_SHARED || op->memory.space == PTX_LOCAL ? BY_NARROW_ADDRESS
                                                                             : BY_WIDE_ADDRESS;
}

/* Whether each half of the warp has values that go up by `step`. */
ALWAYS_INLINE bool goes_in_steps(VectorLevel level, const void *values, bool is_wide, uint64_t step)
{
    FourAddresses differences = {0};
    if (is_wide) {
        const FourAddresses *all = values;
        FourAddresses ramp = {0, step, 2 * step, 3 * step};
        for (int i = 0; i < 4; i++, ramp += 4 * step)
            differences |= ((all[i] - ramp) ^ lane_value(values, 8, 0)) |
                           ((all[4 + i] - ramp) ^ lane_value(values, 8, HALF));
    } else {
        const EightWords *all = values;
        const uint32_t *words = values;
        EightWords ramp = (EightWords){0, 1, 2, 3, 4, 5, 6, 7} * (uint32_t)step;
        for (int i = 0; i < 2; i++, ramp += 8 * (uint32_t)step)
            differences |=
                (FourAddresses)(((all[i] - ramp) ^ words[0]) | ((all[2 + i] - ramp) ^ words[HALF]));
    }
    return is_zero(level, &differences);
}

/* The offset in the area of a lane's access. It may be far outside. */
ALWAYS_INLINE uint64_t offset_of_lane(const Op *op, Addressing addressing, const Area *area,
                                      const void *values, unsigned lane)
{
    uint64_t value = lane_value(values, addressing == BY_WIDE_ADDRESS ? 8 : 4, lane);
    if (addressing == BY_NARROW_ADDRESS)
        return (uint32_t)(value - area->origin);
    if (addressing == BY_INDEX)
        value = (op->memory.is_index_signed ? (uint64_t)(int32_t)value : value) * op->memory.scale;
    return value - area->origin;
}

/* Whether the next index means the next word. It does not if it is about to wrap round. */
ALWAYS_INLINE bool is_by_words(Addressing addressing, const Op *op, const uint32_t *values)
{
    return addressing != BY_INDEX ||
           (op->memory.scale == 4 && (values[0] | values[HALF]) < 1U << 30);
}

/* The area must be `for_rows`. False if the access has to go the general way. */
ALWAYS_INLINE bool rows_move(VectorLevel level, Addressing addressing, bool is_load,
                             char *registers, const Op *op, const Area *area)
{
    bool is_wide = addressing == BY_WIDE_ADDRESS;
    size_t count = op->memory.count;
    const void *values = registers + op->slots[op->result_count];
    uint64_t first = offset_of_lane(op, addressing, area, values, 0);
    uint64_t second = offset_of_lane(op, addressing, area, values, HALF);
    uint64_t highest = first > second ? first : second;
    if (highest > area->last || ((first | second) & (op->memory.alignment - 1U)) != 0)
        return false;
    char *halves[] = {area->bytes + first, area->bytes + second};
    if (is_load && ((const uint32_t *)values)[0] == ((const uint32_t *)values)[1 + is_wide]) {
        if (!goes_in_steps(level, values, is_wide, 0))
            return false;
        do {
            count--;
            EightWords *words = (EightWords *)(registers + op->slots[count]);
            words[0] = words[1] =
                (EightWords){0} + (uint32_t)load_element(halves[0] + 4 * count, 4);
            words[2] = words[3] =
                (EightWords){0} + (uint32_t)load_element(halves[1] + 4 * count, 4);
        } while (count > 0);
        return true;
    }
    if (op->memory.alignment != 4 || highest + 4 * (HALF - 1ULL) > area->last ||
        !is_by_words(addressing, op, values) ||
        !goes_in_steps(level, values, is_wide, addressing == BY_INDEX ? 1 : 4))
        return false;
    EightWords *words = (EightWords *)(registers + op->slots[!is_load]);
    /* The next block of a 2D grid goes on along the same rows, which the processor cannot guess. */
    if (addressing != BY_NARROW_ADDRESS) {
        __builtin_prefetch(halves[0] + 128, 0, 2);
        __builtin_prefetch(halves[1] + 128, 0, 2);
    }
    for (size_t half = 0; half < 2; half++)
        copy_words(is_load ? (void *)(words + 2 * half) : halves[half],
                   is_load ? halves[half] : (void *)(words + 2 * half), HALF);
    return true;
}
