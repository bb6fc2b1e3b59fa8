/*
 * Finds races between warps. An "epoch" is the time between two barriers of a block. Each piece of
 * memory remembers a read and a write, and two warps race if they meet there in one epoch. One read
 * is enough, because the warps of a block run one after another, each to the end of the epoch.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "simulator/arithmetic/lanes.h"
#include "wire/simulator.h"

/* Who made an access, and when. From the top: epoch, warp, whether atomic, lane, op. */
typedef uint64_t Stamp;

enum { STAMP_LANE = 20, STAMP_ATOMIC = 25, STAMP_WARP = 26, STAMP_EPOCH = 31 };
#define STAMP_OP_MASK ((1U << STAMP_LANE) - 1)

typedef struct {
    Stamp *reads, *writes; /* one of each for every 1 << shift bytes */
    unsigned shift;
    /* Accesses in this range were made by other blocks, so no barrier orders them. */
    Stamp others_start, others_end;
    Stamp first_valid; /* a write before this was to another block's shared memory */
} History;

typedef struct {
    uint32_t racing, unwritten; /* masks of lanes */
    Stamp earlier[LANES];       /* for those that race */
} RaceResult;

/* Whether no barrier orders the two accesses. */
bool races_are_unordered(const History *history, Stamp earlier, Stamp own);

/* Checks and records one access of `size` bytes by each lane in the mask. */
void races_check(const History *history, const uint32_t offsets[LANES], uint32_t mask,
                 unsigned size, AccessKind kind, Stamp own, RaceResult *result);

/*
 * The same in shared memory for a warp whose halves each access a row of 16 pieces. False, with
 * nothing recorded, if it may race.
 */
typedef bool (*RowCheck)(const History *history, size_t first, size_t second, bool is_write,
                         Stamp own);
RowCheck races_row_check(void);
