#include "simulator/decode/draft.h"

#include <stdlib.h>
#include <string.h>

Value draft_temporary(Draft *draft, bool is_wide)
{
    ARENA_APPEND(draft->scratch, draft->values, draft->value_count,
                 (ValueFacts){.preset.is_wide = is_wide});
    return draft->value_count - 1;
}

Value draft_preset(Draft *draft, Preset preset)
{
    for (uint32_t i = 0; i < draft->preset_count; i++) {
        const Preset *known = &draft->values[draft->presets[i]].preset;
        if (known->value == preset.value && known->kind == preset.kind &&
            known->is_wide == preset.is_wide && known->size == preset.size &&
            (preset.table == NULL || memcmp(known->table, preset.table, LANES) == 0))
            return draft->presets[i];
    }
    if (preset.table != NULL)
        preset.table = memcpy(arena_allocate(draft->lasting, LANES, 1), preset.table, LANES);
    Value value = draft_temporary(draft, preset.is_wide);
    draft->values[value].preset = preset;
    ARENA_APPEND(draft->scratch, draft->presets, draft->preset_count, value);
    return value;
}

Value draft_constant(Draft *draft, uint64_t bits, bool is_wide)
{
    return draft_preset(draft, (Preset){PRESET_CONSTANT, .is_wide = is_wide,
                                        .value = is_wide ? bits : (uint32_t)bits});
}

Value draft_table(Draft *draft, const uint8_t table[LANES])
{
    return draft_preset(draft, (Preset){PRESET_TABLE, .table = table});
}

bool draft_is_wide(const Draft *draft, Value value)
{
    return draft->values[value].preset.is_wide;
}

static void set_values(Draft *draft, Op *op, const Value *values, unsigned count)
{
    op->slots = arena_allocate(draft->scratch, count + 1, sizeof *op->slots);
    op->slot_count = (uint8_t)count;
    for (unsigned i = 0; i < count; i++)
        op->slots[i] = values[i];
}

Op *draft_add(Draft *draft, OpKind kind, unsigned results, const Value *values, unsigned count)
{
    Op op = {.kind = kind, .result_count = (uint8_t)results, .place = draft->place};
    op.name = draft->instruction != NULL ? draft->instruction->name : "";
    set_values(draft, &op, values, count);
    ARENA_APPEND(draft->scratch, draft->ops, draft->op_count, op);
    return &draft->ops[draft->op_count - 1];
}

void draft_set_compute(Draft *draft, Op *op, const char *name, const Value *values, unsigned count)
{
    PtxOperand registers[5] = {0};
    Arithmetic chosen;
    if (!arithmetic_choose(&(PtxInstruction){name, NULL, registers, count, NULL}, &chosen))
        abort(); /* the names are the decoder's own */
    op->kind = OP_COMPUTE;
    op->name = name;
    op->compute = chosen.compute;
    op->options = chosen.options;
    op->result_count = 1;
    set_values(draft, op, values, count);
}

Value draft_compute(Draft *draft, const char *name, const Value *values, unsigned count)
{
    draft_set_compute(draft, draft_add(draft, OP_COMPUTE, 1, NULL, 0), name, values, count);
    return values[0];
}

void draft_move(Draft *draft, Value to, Value from)
{
    bool is_wide = draft_is_wide(draft, to);
    from = operand_resize(draft, from, is_wide);
    draft_compute(draft, is_wide ? "mov.b64" : "mov.b32", VALUES(to, from));
}

void draft_set_targets(Draft *draft, Op *op, const uint32_t *targets, uint32_t count)
{
    op->flow.targets = arena_allocate(draft->lasting, count, sizeof *op->flow.targets);
    op->flow.count = count;
    for (uint32_t i = 0; i < count; i++)
        op->flow.targets[i] = (int32_t)targets[i];
}

void draft_count_uses(Draft *draft)
{
    for (Value value = 0; value < draft->value_count; value++)
        draft->values[value].definitions = draft->values[value].uses = 0;
    for (uint32_t index = 0; index < draft->op_count; index++) {
        const Op *op = &draft->ops[index];
        for (unsigned i = 0; i < op->slot_count; i++) {
            ValueFacts *facts = &draft->values[op->slots[i]];
            if (i < op->result_count) {
                facts->definitions++;
                facts->defined_at = index;
            } else {
                facts->uses++;
            }
        }
    }
}

bool value_never_changes(const Draft *draft, Value value)
{
    const ValueFacts *facts = &draft->values[value];
    return facts->definitions == 0 ||
           (facts->definitions == 1 &&
            !draft->stretches[draft->stretch_of[facts->defined_at]].is_in_loop);
}

bool op_writes(const Op *op, Value value)
{
    for (unsigned i = 0; i < op->result_count; i++)
        if (op->slots[i] == value)
            return true;
    return false;
}

void op_drop(Op *op)
{
    *op = (Op){.kind = OP_COMPUTE, .name = "", .place = op->place};
}
