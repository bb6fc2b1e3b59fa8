/* Checks the addresses of all of a warp's lanes against one area, with vector instructions. */
#pragma once

#include "simulator/execute/span.h"

typedef uint64_t FourAddresses __attribute__((vector_size(32), may_alias));

ALWAYS_INLINE bool are_all_zero(const FourAddresses *bits)
{
    FourAddresses folded = *bits | (FourAddresses){(*bits)[2], (*bits)[3], (*bits)[0], (*bits)[1]};
    return (folded[0] | folded[1]) == 0;
}

ALWAYS_INLINE bool is_regular_wide(const uint64_t *addresses, uint64_t step)
{
    const FourAddresses *all = (const FourAddresses *)addresses;
    FourAddresses ramp = {0, step, 2 * step, 3 * step};
    FourAddresses differences = {0};
    for (int i = 0; i < 4; i++, ramp += 4 * step)
        differences |= (all[i] ^ (ramp + addresses[0])) | (all[4 + i] ^ (ramp + addresses[HALF]));
    return are_all_zero(&differences);
}

ALWAYS_INLINE bool is_regular_narrow(const uint32_t *addresses, uint32_t step)
{
    const EightWords *all = (const EightWords *)addresses;
    EightWords ramp = (EightWords){0, 1, 2, 3, 4, 5, 6, 7} * step;
    EightWords differences = {0};
    for (int i = 0; i < 2; i++, ramp += 8 * step)
        differences |= (all[i] ^ (ramp + addresses[0])) | (all[2 + i] ^ (ramp + addresses[HALF]));
    FourAddresses bits = (FourAddresses)differences;
    return are_all_zero(&bits);
}

/* For a whole warp. True if its access is regular, and within the area. */
ALWAYS_INLINE bool fit_regular(const void *addresses, bool is_wide, const Op *op, const Area *area,
                               Span *span)
{
    unsigned width = is_wide ? 8 : 4;
    uint64_t start = area->start - op->memory.offset;
    uint64_t first = lane_value(addresses, width, 0) - start;
    uint64_t second = lane_value(addresses, width, HALF) - start;
    uint64_t step = lane_value(addresses, width, 1) - lane_value(addresses, width, 0);
    if (!is_wide) {
        first = (uint32_t)first;
        second = (uint32_t)second;
        step = (uint64_t)(int32_t)step;
    }
    uint64_t last = area->last;
    uint64_t bits = first | second | step | area->start;
    if (first > last || second > last || first + step > last || first + (HALF - 1) * step > last ||
        second + (HALF - 1) * step > last || (bits & (op->memory.size * op->memory.count - 1)) != 0)
        return false;
    span->is_regular = true;
    span->step = (int32_t)step;
    span->halves[0] = (uint32_t)first;
    span->halves[1] = (uint32_t)second;
    return is_wide ? is_regular_wide(addresses, step)
                   : is_regular_narrow(addresses, (uint32_t)step);
}

/* Lists the span's offsets, and tells whether all of its lanes are within the area. */
ALWAYS_INLINE bool fit_listed(const void *addresses, bool is_wide, const Op *op, const Area *area,
                              Span *span)
{
    uint32_t lanes = span->lanes;
    uint64_t start = area->start - op->memory.offset;
    uint32_t last = area->last;
    uint32_t misaligned = op->memory.size * op->memory.count - 1;
    uint32_t outside = 0;
    EACH_LANE(lane) {
        uint64_t distance = lane_value(addresses, is_wide ? 8 : 4, lane) - start;
        uint32_t offset = (uint32_t)distance;
        uint32_t wrong = (is_wide ? (uint32_t)(distance >> 32) : 0) |
                         (offset > last ? UINT32_MAX : 0) | (offset & misaligned);
        outside |= wrong & (lanes & lane_bits[lane] ? UINT32_MAX : 0);
        span->offsets[lane] = offset;
    }
    span->is_regular = false;
    return (outside | (area->start & misaligned)) == 0;
}

ALWAYS_INLINE bool has_wide_addresses(const Op *op)
{
    return op->memory.space != PTX_SHARED && op->memory.space != PTX_LOCAL;
}
