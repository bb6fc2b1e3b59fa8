#include "simulator/execute/barriers.h"

#include "simulator/access/watch.h"
#include "simulator/execute/collectives.h"
#include "simulator/execute/groups.h"
#include "simulator/state/findings.h"

enum { NUMBER, THREADS, PREDICATE };

static const uint32_t *operand(const Group *group, unsigned which)
{
    return narrow(group->frame->registers, group->op->slots[group->op->result_count + which]);
}

static uint32_t uniform_operand(const Group *group, unsigned which)
{
    return operand(group, which)[__builtin_ctz(group->lanes)];
}

static uint32_t number_of(const Group *group)
{
    return uniform_operand(group, NUMBER) % BARRIERS;
}

/* Unrolling a loop makes several ops of one __syncthreads(). */
static bool are_same_in_source(const Op *op, const Op *other)
{
    const PtxPlace *place = op->place;
    const PtxPlace *other_place = other->place;
    while (place != other_place && place != NULL && other_place != NULL &&
           place->line == other_place->line) {
        place = place->inlined_at;
        other_place = other_place->inlined_at;
    }
    return place == other_place;
}

static void let_go(Warp *warp, const Barrier *barrier)
{
    for (Group *group = warp->groups; group < warp->groups + warp->group_count; group++) {
        BarrierKind kind = group->op->barrier.kind;
        if (kind >= BARRIER_COUNT) {
            bool holds =
                kind == BARRIER_OR ? barrier->votes > 0 : barrier->votes == barrier->voters;
            EACH_ACTIVE(lane, group->lanes)
                narrow(group->frame->registers, group->op->slots[0])[lane] =
                    kind == BARRIER_COUNT ? barrier->votes : -(uint32_t)holds;
        }
        group->op++;
        group->state = GROUP_READY;
    }
    warp->block->runnable |= 1U << warp->index;
}

static void release_if_complete(Block *block, uint32_t number)
{
    Barrier *barrier = &block->barriers[number];
    bool is_everyone = barrier->warps == block->live;
    bool is_for_all = barrier->expected == block->worker->grid->warp_count;
    if (barrier->is_mismatched ||
        (barrier->arrivals < barrier->expected && !(is_for_all && is_everyone)))
        return;
    EACH_ACTIVE(index, barrier->warps & barrier->grouped)
        let_go(&block->warps[index], barrier);
    block->runnable |= barrier->warps;
    watch_new_epoch(block, is_everyone ? barrier->next_accesses : MAY_DO_ANYTHING);
    *barrier = (Barrier){0};
    block->barriers_in_use &= ~(1U << number);
}

static bool are_at_same_barrier(const Group *group, const Group *other)
{
    return other->state == GROUP_AT_BARRIER && number_of(group) == number_of(other) &&
           (are_same_in_source(group->op, other->op) ||
            !(group->op->barrier.is_aligned && other->op->barrier.is_aligned));
}

static Finding finding_at(Warp *warp, const Group *group, FindingKind kind)
{
    warp->frame = group->frame;
    return finding_new(warp, group->op, __builtin_ctz(group->lanes), kind);
}

static void set_other(Finding *finding, const Warp *warp, const Group *group, uint32_t lanes)
{
    finding_set_actor(&finding->other, warp->worker->grid, warp->block->number,
                      warp->index * LANES + __builtin_ctz(lanes), group->op, group->frame);
}

static _Noreturn void report_stuck_collective(Warp *warp, const Group *group)
{
    Finding finding = finding_at(warp, group, FINDING_STUCK_WARP);
    finding.expected = collective_members(warp, group);
    for (const Group *other = warp->groups; other < warp->groups + warp->group_count; other++) {
        if (other->state == GROUP_AT_COLLECTIVE &&
            other->op->collective.kind == group->op->collective.kind)
            finding.arrived |= other->lanes & finding.expected;
        else if (other->lanes & finding.expected)
            set_other(&finding, warp, other, other->lanes & finding.expected);
    }
    finding_end_launch(warp->worker, &finding);
}

static void put_all_in_groups(Block *block)
{
    EACH_ACTIVE(index, block->live & ~block->runnable) {
        Warp *warp = &block->warps[index];
        if (warp->group_count == 0)
            group_park(warp, warp->resume - 1, GROUP_AT_BARRIER);
    }
}

static _Noreturn void report_stuck_barrier(Warp *warp, const Group *group)
{
    Block *block = warp->block;
    put_all_in_groups(block);
    Finding finding = finding_at(warp, group, FINDING_STUCK_BARRIER);
    finding.other = finding.thread;
    bool has_other = false;
    EACH_ACTIVE(index, block->live) {
        const Warp *member = &block->warps[index];
        finding.expected += __builtin_popcount(member->live);
        for (const Group *other = member->groups; other < member->groups + member->group_count;
             other++) {
            if (are_at_same_barrier(group, other)) {
                finding.arrived += __builtin_popcount(other->lanes);
            } else if (!has_other && other->state != GROUP_READY) {
                set_other(&finding, member, other, other->lanes);
                has_other = true;
            }
        }
    }
    if (!group->op->barrier.is_whole_block)
        finding.expected = uniform_operand(group, THREADS);
    finding_end_launch(warp->worker, &finding);
}

static void check_warp_is_together(Warp *warp)
{
    const Group *end = warp->groups + warp->group_count;
    for (const Group *group = warp->groups; group < end; group++)
        if (group->state == GROUP_AT_COLLECTIVE)
            report_stuck_collective(warp, group);
    for (const Group *group = warp->groups + 1; group < end; group++)
        if (!are_at_same_barrier(warp->groups, group))
            report_stuck_barrier(warp, warp->groups);
}

/* A GPU lets warps meet at different __syncthreads(), but in CUDA neither of them is complete. */
static void note_place(Barrier *barrier, const Op *op)
{
    if (!op->barrier.is_aligned || !op->barrier.is_whole_block)
        return;
    barrier->is_mismatched |=
        barrier->op != NULL && barrier->op != op && !are_same_in_source(op, barrier->op);
    barrier->op = op;
}

static void arrive_plainly(Warp *warp)
{
    Block *block = warp->block;
    Barrier *barrier = &block->barriers[0];
    block->barriers_in_use |= 1;
    barrier->expected = warp->worker->grid->warp_count;
    note_place(barrier, warp->resume - 1);
    barrier->next_accesses |= warp->resume[-1].barrier.next_accesses;
    barrier->warps |= 1U << warp->index;
    if (++barrier->arrivals == barrier->expected || barrier->warps == block->live)
        release_if_complete(block, 0);
}

void barrier_arrive(Warp *warp)
{
    if (warp->resume != NULL) {
        arrive_plainly(warp);
        return;
    }
    check_warp_is_together(warp);
    Block *block = warp->block;
    const Group *first = warp->groups;
    uint32_t number = number_of(first);
    Barrier *barrier = &block->barriers[number];
    block->barriers_in_use |= 1U << number;
    barrier->arrivals++;
    if (number == 0)
        note_place(barrier, first->op);
    barrier->expected = first->op->barrier.is_whole_block
                            ? warp->worker->grid->warp_count
                            : (uniform_operand(first, THREADS) + LANES - 1) / LANES;
    for (const Group *group = first; group < first + warp->group_count; group++) {
        barrier->next_accesses |= group->op->barrier.next_accesses;
        if (group->op->barrier.kind >= BARRIER_COUNT) {
            barrier->voters += __builtin_popcount(group->lanes);
            barrier->votes +=
                __builtin_popcount(lanes_where(operand(group, PREDICATE)) & group->lanes);
        }
    }
    if (first->op->barrier.kind == BARRIER_ARRIVE)
        let_go(warp, barrier);
    else
        barrier->grouped |= 1U << warp->index;
    barrier->warps |= barrier->grouped;
    release_if_complete(block, number);
}

void barriers_note_ended_warp(Block *block)
{
    EACH_ACTIVE(number, block->barriers_in_use)
        release_if_complete(block, number);
}

void barriers_report_stuck(Block *block)
{
    put_all_in_groups(block);
    EACH_ACTIVE(index, block->live) {
        Warp *warp = &block->warps[index];
        for (const Group *group = warp->groups; group < warp->groups + warp->group_count; group++)
            if (group->state == GROUP_AT_BARRIER)
                report_stuck_barrier(warp, group);
    }
}
