#include "simulator/execute/findings.h"

#include <stdio.h>

#include "simulator/execute/turns.h"
#include "simulator/ptx/arena.h"

void index_split(uint64_t number, const uint32_t sizes[3], uint32_t index[3])
{
    index[0] = (uint32_t)(number % sizes[0]);
    index[1] = (uint32_t)(number / sizes[0] % sizes[1]);
    index[2] = (uint32_t)(number / sizes[0] / sizes[1]);
}

/* Of several lines in a row from one file only the innermost is kept, so recursion takes one. */
static void add_places(SourceTrail *trail, const PtxPlace *place)
{
    for (; place != NULL; place = place->inlined_at) {
        if (trail->depth > 0 &&
            strncmp(trail->lines[trail->depth - 1].file, place->file, SOURCE_PATH_SIZE - 1) == 0)
            continue;
        if (trail->depth == SOURCE_DEPTH)
            memmove(trail->lines, trail->lines + 1, --trail->depth * sizeof *trail->lines);
        snprintf(trail->lines[trail->depth].file, SOURCE_PATH_SIZE, "%s", place->file);
        trail->lines[trail->depth++].line = place->line;
    }
}

void source_trail_fill(SourceTrail *trail, const Op *op, const Frame *frame)
{
    trail->depth = 0;
    add_places(trail, op != NULL ? op->place : NULL);
    for (; frame != NULL && frame->call != NULL; frame = frame->caller)
        add_places(trail, frame->call->place);
}

void finding_set_actor(Actor *actor, const Grid *grid, uint64_t block, unsigned thread,
                       const Op *op, const Frame *frame)
{
    index_split(block, grid->launch->grid, actor->block);
    index_split(thread, grid->launch->block, actor->thread);
    actor->access = op == NULL              ? ACCESS_READ
                    : op->kind == OP_STORE  ? ACCESS_WRITE
                    : op->kind == OP_ATOMIC ? ACCESS_ATOMIC
                                            : ACCESS_READ;
    source_trail_fill(&actor->source, op, frame);
}

Finding finding_new(Warp *warp, const Op *op, unsigned lane, FindingKind kind)
{
    turn_take(warp->worker);
    const Grid *grid = warp->worker->grid;
    Finding finding = {.kind = kind, .count = 1};
    snprintf(finding.kernel, sizeof finding.kernel, "%s", grid->launch->kernel->name);
    memcpy(finding.grid, grid->launch->grid, sizeof finding.grid);
    memcpy(finding.block, grid->launch->block, sizeof finding.block);
    finding_set_actor(&finding.thread, grid, warp->block->number, warp->index * LANES + lane, op,
                      warp->frame);
    return finding;
}

void finding_set_name(Finding *finding, const char *name)
{
    snprintf(finding->name, sizeof finding->name, "%s", name != NULL ? name : "");
}

void finding_end_launch(Worker *worker, const Finding *finding)
{
    Grid *grid = worker->grid;
    turn_close(worker);
    grid->ending = finding->kind;
    grid->launch->found(grid->launch, finding);
    longjmp(worker->escape, ESCAPE_END);
}

void finding_fail(Warp *warp, const Op *op, FindingKind kind, const char *name)
{
    Finding finding = finding_new(warp, op, __builtin_ctz(warp->active), kind);
    finding_set_name(&finding, name);
    finding_end_launch(warp->worker, &finding);
}

bool warning_repeats(Worker *worker, const Op *op, uint32_t other_op, uint32_t lanes)
{
    turn_take(worker);
    Grid *grid = worker->grid;
    for (Warning *warning = grid->warnings; warning < grid->warnings + grid->warning_count;
         warning++) {
        if (warning->op == op && warning->other_op == other_op) {
            warning->repeats += __builtin_popcount(lanes);
            return true;
        }
    }
    return grid->warning_count == MAX_WARNINGS;
}

/* It is reported at once, since the launch may be interrupted. */
void warning_report(Grid *grid, const Op *op, uint32_t other_op, const Finding *finding)
{
    grid->warnings[grid->warning_count++] =
        (Warning){op, other_op, 0, arena_copy(grid->arena, finding, 1, sizeof *finding)};
    grid->launch->found(grid->launch, finding);
}

void warnings_finish(Grid *grid)
{
    for (uint32_t i = 0; i < grid->warning_count; i++) {
        Warning *warning = &grid->warnings[i];
        warning->finding->count = warning->repeats;
        if (warning->repeats > 0)
            grid->launch->found(grid->launch, warning->finding);
    }
}
