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

bool races_are_unordered(const History *history, Stamp earlier, Stamp own)
{
    return is_unordered(history, earlier, own);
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

enum { ROW = LANES / 2 };

ALWAYS_INLINE bool has_other_warp(const Stamp *stamps, size_t first, size_t second, Stamp own)
{
    uint64_t found = 0;
    for (size_t i = 0; i < ROW; i++)
        found |= (is_other_warp(stamps[first + i], own) ? UINT64_MAX : 0) |
                 (is_other_warp(stamps[second + i], own) ? UINT64_MAX : 0);
    return found != 0;
}

ALWAYS_INLINE void record_row(Stamp *stamps, Stamp own, bool keeps_earlier)
{
    for (Stamp i = 0; i < ROW; i++)
        stamps[i] =
            keeps_earlier && is_same_epoch(stamps[i], own) ? stamps[i] : own + (i << STAMP_LANE);
}

ALWAYS_INLINE bool check_rows(History history, size_t first, size_t second, bool is_write,
                              Stamp own)
{
    if (has_other_warp(history.writes, first, second, own) ||
        (is_write && has_other_warp(history.reads, first, second, own)))
        return false;
    Stamp *stamps = is_write ? history.writes : history.reads;
    record_row(stamps + first, own, !is_write);
    record_row(stamps + second, own + (ROW << STAMP_LANE), !is_write);
    return true;
}

VECTORISED(bool, row,
           (const History *history, size_t first, size_t second, bool is_write, Stamp own), {
               return is_write ? check_rows(*history, first, second, true, own)
                               : check_rows(*history, first, second, false, own);
           })

RowCheck races_row_check(void)
{
    static const RowCheck variants[] = VARIANTS(row);
    return variants[vector_level()];
}
