#include "simulator/execute/access.h"

#include "simulator/execute/areas.h"
#include "simulator/execute/turns.h"
#include "simulator/execute/watch.h"

/* Fills in the span's offsets, and tells whether all of its lanes are within the area. */
ALWAYS_INLINE bool fit_all(const Warp *warp, const Op *op, const Area *area, Span *span)
{
    uint32_t *offsets = span->offsets;
    uint32_t lanes = span->lanes;
    const char *addresses = warp->registers + op->slots[op->result_count];
    uint64_t start = area->start - op->memory.offset;
    uint32_t outside = 0;
    if (op->memory.space == PTX_SHARED || op->memory.space == PTX_LOCAL) {
        EACH_LANE(lane)
            offsets[lane] = (((const uint32_t *)addresses)[lane] - (uint32_t)start) &
                            (lanes & lane_bits[lane] ? UINT32_MAX : 0);
    } else {
        EACH_LANE(lane) {
            uint64_t offset = ((const uint64_t *)addresses)[lane] - start;
            uint32_t keep = lanes & lane_bits[lane] ? UINT32_MAX : 0;
            offsets[lane] = (uint32_t)offset & keep;
            outside |= (uint32_t)(offset >> 32) & keep;
        }
    }
    uint32_t first = offsets[0];
    uint32_t size = span->size;
    uint32_t last = area->last;
    uint32_t misaligned = size * op->memory.count - 1;
    uint32_t out_of_row = 0;
    EACH_LANE(lane) {
        outside |= (offsets[lane] > last ? UINT32_MAX : 0) | (offsets[lane] & misaligned);
        out_of_row |= offsets[lane] ^ (first + lane * size);
    }
    span->is_row = out_of_row == 0 && lanes == ALL_LANES;
    return (outside | (area->start & misaligned)) == 0;
}

/* Keeps only the lanes that are within the area. */
static void fit_some(const Warp *warp, const Op *op, const Area *area, Span *span)
{
    span->is_row = false;
    EACH_ACTIVE(lane, span->lanes) {
        Reach reach = reach_of(warp, op, lane);
        if (reach.address - area->start > area->last || reach.address % reach.size != 0)
            span->lanes &= ~(1U << lane);
    }
}

/* The area that the op's first lane is likely to be in, found without a search. */
ALWAYS_INLINE const Area *guess_area(const Warp *warp, const Op *op, Area *room)
{
    const Worker *worker = warp->worker;
    if (op->memory.space == PTX_LOCAL) {
        uint32_t size = op->memory.size * op->memory.count;
        *room = (Area){LOCAL_WINDOW + LOCAL_START, warp->frame->local_end - size,
                       .bytes = warp->local, .space = PTX_LOCAL};
        return warp->frame->local_end >= size ? room : NULL;
    }
    const Area *known = &worker->areas[op->id];
    return known->stamp == worker->area_stamp ? known : NULL;
}

ALWAYS_INLINE void check_shared(Warp *warp, const Op *op, const Area *area, const Span *span)
{
    const Worker *worker = warp->worker;
    const History *history = &warp->block->history;
    size_t piece = (area->position + span->offsets[0]) >> history->shift;
    if (!span->is_row || span->size != 1U << history->shift || op->kind == OP_ATOMIC ||
        worker->grid->launch->checks_unwritten ||
        !worker->check_row(history->reads + piece, history->writes + piece, op->kind == OP_STORE,
                           stamp_of(warp, op)))
        watch_shared(warp, op, area, span);
}

/* An access that a thread may be waiting on, or that others may be waiting for. */
static void note_volatile(Warp *warp, const Op *op, const Area *area, const Span *span)
{
    Worker *worker = warp->worker;
    if (op->result_count == 0) {
        warp->has_changed_memory = true;
    } else {
        warp->polled += area->start + span->offsets[__builtin_ctz(span->lanes)] + 1;
        if (area->space == PTX_GLOBAL) {
            turn_take(worker);
            warp->block->polls_the_host |= area->allocation->region == REGION_MANAGED ||
                                           area->allocation->region == REGION_PINNED;
        }
    }
    if (worker->grid->kernel->synchronises_by_hand)
        watch_synchronised(warp->block);
}

ALWAYS_INLINE void move_elements(Warp *warp, const Op *op, const Area *area, Span *span)
{
    Worker *worker = warp->worker;
    char *registers = warp->registers;
    const uint32_t *slots = op->slots + op->result_count + 1;
    for (unsigned i = 0; i < op->memory.count; i++, span->bytes += span->size) {
        bool is_logged = area->is_logged && worker->is_speculating;
        if (op->kind == OP_LOAD) {
            span_read(span, registers + op->slots[i]);
            if (is_logged && !turn_log(worker, span, ACCESS_READ, registers + op->slots[i], NULL))
                span_read(span, registers + op->slots[i]);
        } else if (op->kind == OP_STORE) {
            if (!is_logged || !turn_log(worker, span, ACCESS_WRITE, registers + slots[i], NULL))
                span_write(span, registers + slots[i]);
        } else {
            Combine combine = op->memory.combine[area->space == PTX_SHARED];
            if (is_logged && slots[0] != slots[1])
                turn_take(worker);
            else if (is_logged &&
                     turn_log(worker, span, ACCESS_ATOMIC, registers + slots[0], combine))
                continue;
            warp->has_changed_memory |=
                span_update(span, combine, registers + slots[0], registers + slots[1],
                            op->result_count > 0 ? registers + op->slots[0] : NULL);
        }
    }
}

ALWAYS_INLINE void perform(Warp *warp, const Op *op, const Area *area, Span *span)
{
    const Grid *grid = warp->worker->grid;
    span->bytes = area->bytes;
    if (area->space == PTX_LOCAL) {
        uint32_t stride = warp->local_stride;
        EACH_LANE(lane)
            span->offsets[lane] += lane * stride;
        span->is_row = false;
    } else {
        if (op->memory.is_volatile || op->kind == OP_ATOMIC)
            note_volatile(warp, op, area, span);
        if (area->space == PTX_SHARED && warp->block->is_checked)
            check_shared(warp, op, area, span);
        if (area->space == PTX_GLOBAL &&
            (grid->launch->checks_unwritten || grid->launch->checks_global_races))
            watch_global(warp, op, area, span);
        if (grid->counts != NULL)
            watch_traffic(warp, op, area, span);
    }
    move_elements(warp, op, area, span);
}

/* Takes the lanes an area at a time. The first lane that is in no area ends the launch. */
static void access_with_search(Warp *warp, const Op *op)
{
    for (uint32_t lanes = warp->active; lanes != 0;) {
        Reach reach = reach_of(warp, op, __builtin_ctz(lanes));
        Area area = area_find(warp, &reach);
        warp->worker->areas[op->id] = area;
        Span span = {.lanes = lanes, .size = op->memory.size};
        if (!fit_all(warp, op, &area, &span))
            fit_some(warp, op, &area, &span);
        lanes &= ~span.lanes;
        perform(warp, op, &area, &span);
    }
}

ALWAYS_INLINE const Op *access_any(Warp *warp, const Op *op)
{
    Area room;
    Span span;
    span.lanes = warp->active;
    span.size = op->memory.size;
    const Area *area = guess_area(warp, op, &room);
    if (area != NULL && fit_all(warp, op, area, &span))
        perform(warp, op, area, &span);
    else
        access_with_search(warp, op);
    return op + 1;
}

VECTORISED(const Op *, handle_access, (Warp * warp, const Op *op), { return access_any(warp, op); })

void access_set_handlers(Worker *worker)
{
    static const Handler variants[] = VARIANTS(handle_access);
    worker->handlers[OP_LOAD] = worker->handlers[OP_STORE] = worker->handlers[OP_ATOMIC] =
        variants[vector_level()];
}
