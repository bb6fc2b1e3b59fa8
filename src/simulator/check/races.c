#include "simulator/check/races.h"

ALWAYS_INLINE bool is_same_epoch(Stamp stamp, Stamp own)
{
    return (stamp ^ own) >> STAMP_EPOCH == 0;
}

ALWAYS_INLINE bool is_other_warp(Stamp stamp, Stamp own)
{
    return is_same_epoch(stamp, own) & ((stamp ^ own) >> STAMP_WARP != 0);
}

ALWAYS_INLINE bool is_unordered(const History *history, Stamp stamp, Stamp own)
{
    return is_other_warp(stamp, own) ||
           stamp - history->others_start < history->others_end - history->others_start;
}

/* Returns the earlier access that this one races with, or 0. */
ALWAYS_INLINE Stamp check_piece(const History *history, size_t piece, AccessKind kind, Stamp own)
{
    Stamp read = history->reads[piece];
    Stamp write = history->writes[piece];
    bool is_write_unordered = is_unordered(history, write, own);
    bool is_read_unordered = is_unordered(history, read, own);
    if (kind == ACCESS_READ && !is_read_unordered && !is_same_epoch(read, own))
        history->reads[piece] = own;
    /* An atomic must not hide the plain write that the next warp's atomic races with. */
    if (kind == ACCESS_WRITE ||
        (kind == ACCESS_ATOMIC && !is_write_unordered && !is_same_epoch(write, own)))
        history->writes[piece] = own;
    if (is_write_unordered && !(kind == ACCESS_ATOMIC && (write >> STAMP_ATOMIC & 1)))
        return write;
    return kind != ACCESS_READ && is_read_unordered ? read : 0;
}

ALWAYS_INLINE void check_lanes(History history, const uint32_t *offsets, uint32_t mask,
                               unsigned size, AccessKind kind, Stamp own, RaceResult *result)
{
    uint32_t racing = 0;
    uint32_t unwritten = 0;
    for (; mask != 0; mask &= mask - 1) {
        unsigned lane = __builtin_ctz(mask);
        size_t last = (offsets[lane] + size - 1) >> history.shift;
        bool was_written = false;
        for (size_t piece = offsets[lane] >> history.shift; piece <= last; piece++) {
            was_written |= history.writes[piece] >= history.first_valid;
            Stamp earlier = check_piece(&history, piece, kind, own | lane << STAMP_LANE);
            if (earlier != 0) {
                racing |= 1U << lane;
                result->earlier[lane] = earlier;
            }
        }
        unwritten |= (uint32_t)!was_written << lane;
    }
    result->racing = racing;
    result->unwritten = unwritten;
}

void races_check(const History *history, const uint32_t offsets[LANES], uint32_t mask,
                 unsigned size, AccessKind kind, Stamp own, RaceResult *result)
{
    if (kind == ACCESS_READ)
        check_lanes(*history, offsets, mask, size, ACCESS_READ, own, result);
    else if (kind == ACCESS_WRITE)
        check_lanes(*history, offsets, mask, size, ACCESS_WRITE, own, result);
    else
        check_lanes(*history, offsets, mask, size, kind, own | 1U << STAMP_ATOMIC, result);
}

ALWAYS_INLINE bool check_row(Stamp *reads, Stamp *writes, bool is_write, Stamp own)
{
    uint64_t may_race = 0;
    EACH_LANE(lane)
        may_race |= is_other_warp(writes[lane], own) ? UINT64_MAX : 0;
    if (is_write) {
        EACH_LANE(lane)
            may_race |= is_other_warp(reads[lane], own) ? UINT64_MAX : 0;
    }
    if (may_race != 0)
        return false;
    if (is_write) {
        EACH_LANE(lane)
            writes[lane] = own | (Stamp)lane << STAMP_LANE;
    } else {
        EACH_LANE(lane)
            reads[lane] =
                is_same_epoch(reads[lane], own) ? reads[lane] : own | (Stamp)lane << STAMP_LANE;
    }
    return true;
}

VECTORISED(bool, row, (Stamp * reads, Stamp *writes, bool is_write, Stamp own),
           { return check_row(reads, writes, is_write, own); })

RowCheck races_row_check(void)
{
    static const RowCheck variants[] = VARIANTS(row);
    return variants[vector_level()];
}
