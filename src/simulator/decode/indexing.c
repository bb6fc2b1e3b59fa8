/*
 * PTX computes the address of array[i] with two instructions on 64-bit lanes. When the array is a
 * parameter or a variable, the access takes the index instead, and they can go.
 */
#include <string.h>

#include "simulator/decode/draft.h"

static const Op *only_definition(const Draft *draft, Value value)
{
    const ValueFacts *facts = &draft->values[value];
    return facts->definitions == 1 ? &draft->ops[facts->defined_at] : NULL;
}

static bool is_uniform(const Draft *draft, Value value)
{
    PresetKind kind = draft->values[value].preset.kind;
    return kind == PRESET_PARAMETER || kind == PRESET_CONSTANT;
}

static bool is_unchanged_between(const Draft *draft, Value value, const Op *first, const Op *last)
{
    if (value_never_changes(draft, value))
        return true;
    if (first > last ||
        draft->stretch_of[first - draft->ops] != draft->stretch_of[last - draft->ops])
        return false;
    while (first < last && !op_writes(first, value))
        first++;
    return first == last;
}

static void use_index(Draft *draft, Op *access, const Op *sum, unsigned side)
{
    const Op *product = only_definition(draft, sum->slots[side]);
    Value base = sum->slots[3 - side];
    if (product == NULL || !is_uniform(draft, base) || product > sum || sum > access ||
        (strcmp(product->name, "mul.wide.s32") != 0 && strcmp(product->name, "mul.wide.u32") != 0))
        return;
    const Preset *scale = &draft->values[product->slots[2]].preset;
    if (scale->kind != PRESET_CONSTANT || scale->value == 0 || scale->value > UINT16_MAX ||
        !is_unchanged_between(draft, product->slots[1], product, access))
        return;
    access->memory.scale = (uint16_t)scale->value;
    access->memory.is_index_signed = strcmp(product->name, "mul.wide.s32") == 0;
    Value *slots = arena_allocate(draft->scratch, access->slot_count + 1, sizeof *slots);
    access->slots = memcpy(slots, access->slots, access->slot_count * sizeof *slots);
    slots[access->result_count] = product->slots[1];
    slots[access->slot_count++] = base;
}

static void drop_unused(Draft *draft)
{
    draft_count_uses(draft);
    for (Op *op = draft->ops + draft->op_count; op-- > draft->ops;) {
        if (op->kind != OP_COMPUTE || op->result_count != 1 || draft->values[op->slots[0]].uses > 0)
            continue;
        for (unsigned i = 1; i < op->slot_count; i++)
            draft->values[op->slots[i]].uses--;
        op_drop(op);
    }
}

void index_accesses(Draft *draft)
{
    draft_count_uses(draft);
    for (Op *op = draft->ops; op < draft->ops + draft->op_count; op++) {
        if (!op_is_access(op) || op->memory.space != PTX_GLOBAL)
            continue;
        const Op *sum = only_definition(draft, op->slots[op->result_count]);
        for (unsigned side = 1; sum != NULL && side <= 2 && op->memory.scale == 0; side++)
            if (strcmp(sum->name, "add.s64") == 0)
                use_index(draft, op, sum, side);
    }
    drop_unused(draft);
}
