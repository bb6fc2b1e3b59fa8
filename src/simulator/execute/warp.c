#include "simulator/execute/warp.h"

#include <string.h>

#include "simulator/access/access.h"
#include "simulator/access/watch.h"
#include "simulator/execute/collectives.h"
#include "simulator/execute/control.h"
#include "simulator/execute/frames.h"
#include "simulator/execute/groups.h"

/* Time is counted and not measured, so that a program that reads it gives the same result. */
enum { TICKS_PER_READING = 256, MAX_RESULTS = 16 };

/* Computes all lanes, and then gives those that are not running their old values back. */
ALWAYS_INLINE const Op *compute_masked(Warp *warp, const Op *op)
{
    _Alignas(64) uint64_t saved[MAX_RESULTS][LANES];
    char *registers = warp->registers;
    for (unsigned i = 0; i < op->result_count; i++) {
        if (op->wide_results >> i & 1)
            memcpy(saved[i], registers + op->slots[i], LANES * sizeof(uint64_t));
        else
            memcpy(saved[i], registers + op->slots[i], LANES * sizeof(uint32_t));
    }
    op->compute(registers, op->slots, op->options);
    uint32_t active = warp->active;
    for (unsigned i = 0; i < op->result_count; i++) {
        uint64_t *result = wide(registers, op->slots[i]);
        if (op->wide_results >> i & 1) {
            EACH_LANE(lane) {
                uint64_t keep = active & lane_bits[lane] ? UINT64_MAX : 0;
                result[lane] = (result[lane] & keep) | (saved[i][lane] & ~keep);
            }
        } else {
            lanes_merge((uint32_t *)result, (const uint32_t *)saved[i], ~active);
        }
    }
    return op + 1;
}

VECTORISED(const Op *, handle_compute, (Warp * warp, const Op *op),
           { return compute_masked(warp, op); })

static const Op *handle_fence(Warp *warp, const Op *op)
{
    watch_fence(warp, op);
    return op + 1;
}

static const Op *handle_sleep(Warp *warp, const Op *op)
{
    warp->block->clock += narrow(warp->registers, op->slots[0])[__builtin_ctz(warp->active)];
    return op + 1;
}

static const Op *handle_clock(Warp *warp, const Op *op)
{
    warp->block->clock += TICKS_PER_READING;
    EACH_ACTIVE(lane, warp->active)
        wide(warp->registers, op->slots[0])[lane] = warp->block->clock;
    return op + 1;
}

static const Op *handle_active_mask(Warp *warp, const Op *op)
{
    EACH_ACTIVE(lane, warp->active)
        narrow(warp->registers, op->slots[0])[lane] = warp->active;
    return op + 1;
}

/* A whole warp at __syncthreads() needs no group. */
static const Op *handle_barrier(Warp *warp, const Op *op)
{
    if (warp->active != warp->live || !op->barrier.is_plain)
        return group_park(warp, op, GROUP_AT_BARRIER);
    warp->resume = op + 1;
    return LEFT;
}

void warp_set_handlers(Worker *worker)
{
    static const Handler computes[] = VARIANTS(handle_compute);
    worker->handlers[OP_COMPUTE] = computes[vector_level()];
    worker->handlers[OP_FENCE] = handle_fence;
    worker->handlers[OP_SLEEP] = handle_sleep;
    worker->handlers[OP_CLOCK] = handle_clock;
    worker->handlers[OP_ACTIVE_MASK] = handle_active_mask;
    worker->handlers[OP_BARRIER] = handle_barrier;
    access_set_handlers(worker);
    collectives_set_handlers(worker);
    control_set_handlers(worker);
}

void warp_start(Warp *warp)
{
    uint32_t threads = warp->worker->grid->threads - warp->index * LANES;
    warp->live = threads >= LANES ? ALL_LANES : (1U << threads) - 1;
    warp->polled = warp->last_polled = warp->polls = 0;
    warp->has_changed_memory = false;
    warp->group_count = 0;
    frame_restart_kernel(warp);
    warp->frame = warp->kernel_frame;
    warp->registers = warp->frame->registers;
    warp->resume = warp->frame->routine->ops + warp->frame->routine->prologue_count;
    warp->stop = LEFT;
    group_set_active(warp, warp->live);
}

static const Group *furthest_behind(const Warp *warp)
{
    const Group *best = NULL;
    for (const Group *group = warp->groups; group < warp->groups + warp->group_count; group++)
        if (group->state == GROUP_READY &&
            (best == NULL || group->frame->depth > best->frame->depth ||
             (group->frame == best->frame && group->op < best->op)))
            best = group;
    return best;
}

/* Makes the next lanes the running ones, and returns their op, or NULL if none are ready. */
static const Op *schedule(Warp *warp)
{
    const Group *best = furthest_behind(warp);
    if (best == NULL)
        return NULL;
    Group chosen = *best;
    warp->stop = LEFT;
    for (uint32_t i = warp->group_count; i-- > 0;) {
        Group *group = &warp->groups[i];
        if (group->state != GROUP_READY || group->frame != chosen.frame)
            continue;
        if (group->op == chosen.op) {
            chosen.lanes |= group->lanes;
            *group = warp->groups[--warp->group_count];
        } else if (is_before(group->op, warp->stop)) {
            warp->stop = group->op;
        }
    }
    warp->frame = chosen.frame;
    warp->registers = chosen.frame->registers;
    group_set_active(warp, chosen.lanes);
    return chosen.op;
}

static const Op *interpret(Warp *warp, const Op *op)
{
    const Handler *handlers = warp->worker->handlers;
    do {
        if (op->directness <= warp->directness) {
            op->compute(warp->registers, op->slots, op->options);
            op++;
        } else {
            op = handlers[op->kind](warp, op);
        }
    } while (is_before(op, warp->stop));
    return op;
}

static const Op *interpret_counting(Warp *warp, const Op *op)
{
    do {
        Counts *counts = &warp->worker->grid->counts[op->id];
        counts->instructions++;
        counts->active_lanes += __builtin_popcount(warp->active);
        op = warp->worker->handlers[op->kind](warp, op);
    } while (is_before(op, warp->stop));
    return op;
}

static void run_from(Warp *warp, const Op *op)
{
    op = warp->directness < 0 ? interpret_counting(warp, op) : interpret(warp, op);
    if (op != LEFT)
        group_park(warp, op, GROUP_READY);
}

static bool run_groups(Warp *warp)
{
    for (uint32_t i = 0; i < warp->group_count; i++)
        if (warp->groups[i].state == GROUP_YIELDED)
            warp->groups[i].state = GROUP_READY;
    while (warp->group_count > 0) {
        const Op *op = schedule(warp);
        if (op != NULL)
            run_from(warp, op);
        else if (!collectives_resolve(warp))
            break;
    }
    for (uint32_t i = 0; i < warp->group_count; i++)
        if (warp->groups[i].state == GROUP_YIELDED)
            return true;
    return false;
}

bool warp_run(Warp *warp)
{
    const Op *op = warp->resume;
    warp->resume = NULL;
    if (op != NULL)
        run_from(warp, op);
    return warp->group_count > 0 && run_groups(warp);
}
