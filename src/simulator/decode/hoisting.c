/*
 * Much of a kernel computes from threadIdx and the parameters alone, which gives the same in every
 * block. Those ops move to a "prologue", which each warp runs once in a launch.
 */
#include "simulator/decode/draft.h"

/* Each result keeps a slot to itself, so too many would crowd the cache. */
enum { MAX_HOISTED = 64, MAX_OPERANDS = 4 };

static bool is_same_in_every_block(const Draft *draft, const Op *op)
{
    if (op->kind != OP_COMPUTE || op->result_count != 1 || op->slot_count > 1 + MAX_OPERANDS ||
        draft->values[op->slots[0]].definitions != 1)
        return false;
    for (unsigned i = 1; i < op->slot_count; i++) {
        PresetKind kind = draft->values[op->slots[i]].preset.kind;
        if (kind == PRESET_NONE || kind >= PRESET_BLOCK)
            return false;
    }
    return true;
}

void hoist_prologue(Draft *draft)
{
    draft_count_uses(draft);
    Draft old = *draft;
    draft->ops = NULL;
    draft->op_count = 0;
    for (Op *op = old.ops; op < old.ops + old.op_count && draft->op_count < MAX_HOISTED; op++) {
        if (!is_same_in_every_block(draft, op))
            continue;
        draft->values[op->slots[0]].preset.kind = PRESET_PROLOGUE;
        ARENA_APPEND(draft->scratch, draft->presets, draft->preset_count, op->slots[0]);
        ARENA_APPEND(draft->scratch, draft->ops, draft->op_count, *op);
        op_drop(op);
    }
    draft->routine->prologue_count = draft->op_count;
    for (Op *op = old.ops; op < old.ops + old.op_count; op++) {
        for (uint32_t i = 0; op->kind >= OP_JUMP && i < op->flow.count; i++)
            op->flow.targets[i] += (int32_t)draft->routine->prologue_count;
        ARENA_APPEND(draft->scratch, draft->ops, draft->op_count, *op);
    }
}
