#include "simulator/execute/block.h"

#include <stdlib.h>

#include "simulator/access/watch.h"
#include "simulator/execute/barriers.h"
#include "simulator/execute/frames.h"
#include "simulator/execute/warp.h"
#include "simulator/ptx/arena.h"
#include "simulator/state/findings.h"

/* Rounds in which a warp yields, with no change to memory and in all, before other blocks run. */
enum { IDLE_ROUNDS = 2, YIELDING_ROUNDS = 256 };

Block *block_new(Worker *worker)
{
    const Grid *grid = worker->grid;
    Block *block = must_allocate(1, sizeof *block + grid->warp_count * sizeof *block->warps);
    block->worker = worker;
    block->shared = must_allocate(1, grid->shared_bytes + 1);
    block->history.shift = grid->kernel->shared_shift;
    size_t pieces = (grid->shared_bytes >> block->history.shift) + 8;
    block->history.reads = must_allocate(2 * pieces, sizeof(Stamp));
    block->history.writes = block->history.reads + pieces;
    for (uint32_t index = 0; index < grid->warp_count; index++) {
        Warp *warp = &block->warps[index];
        warp->block = block;
        warp->worker = worker;
        warp->index = index;
        warp->kernel_frame = frame_for_kernel(warp);
    }
    block->next = worker->blocks;
    return worker->blocks = block;
}

void blocks_free(Worker *worker)
{
    while (worker->blocks != NULL) {
        Block *block = worker->blocks;
        worker->blocks = block->next;
        for (uint32_t index = 0; index < worker->grid->warp_count; index++)
            free(block->warps[index].local);
        free(block->shared);
        free(block->history.reads);
        free(block);
    }
    frames_free(worker);
}

void block_start(Block *block, uint64_t number)
{
    const Grid *grid = block->worker->grid;
    block->number = number;
    index_split(number, grid->launch->grid, block->index);
    block->live = block->runnable = (uint32_t)((1ULL << grid->warp_count) - 1);
    block->clock = number + (grid->number << 24);
    memset(block->shared, 0, grid->shared_bytes);
    EACH_ACTIVE(barrier, block->barriers_in_use)
        block->barriers[barrier] = (Barrier){0};
    block->barriers_in_use = 0;
    watch_new_block(block);
    for (uint32_t index = 0; index < grid->warp_count; index++)
        warp_start(&block->warps[index]);
}

/* Gives each warp that can run a turn. True if one of them has yielded. */
static bool run_round(Block *block)
{
    bool has_yielded = false;
    EACH_ACTIVE(index, block->runnable) {
        Warp *warp = &block->warps[index];
        bool yields = warp_run(warp);
        block->has_changed_memory |= warp->has_changed_memory;
        if (yields) {
            has_yielded = true;
            watch_synchronised(block);
            continue;
        }
        block->runnable &= ~(1U << index);
        if (warp->live != 0) {
            barrier_arrive(warp);
        } else {
            block->live &= ~(1U << index);
            barriers_note_ended_warp(block);
        }
    }
    return has_yielded;
}

bool block_run(Block *block)
{
    for (unsigned idle = 0, yielding = 0; idle < IDLE_ROUNDS && yielding < YIELDING_ROUNDS;) {
        block->has_changed_memory = false;
        bool has_yielded = run_round(block);
        if (block->live == 0)
            return true;
        if (block->runnable == 0)
            barriers_report_stuck(block);
        yielding += has_yielded;
        idle = block->has_changed_memory ? 0 : idle + has_yielded;
    }
    return false;
}
