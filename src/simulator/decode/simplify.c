/* Removes the copies that PTX is full of, and the results that nothing reads. */
#include <string.h>

#include "simulator/decode/draft.h"

static bool is_copy(const Op *op)
{
    return op->kind == OP_COMPUTE && op->slot_count == 2 && strncmp(op->name, "mov.", 4) == 0;
}

void simplify(Draft *draft)
{
    draft_count_uses(draft);
    Value *originals = arena_allocate(draft->scratch, draft->value_count, sizeof *originals);
    for (Value value = 0; value < draft->value_count; value++)
        originals[value] = value;
    for (Op *op = draft->ops; op < draft->ops + draft->op_count; op++) {
        for (unsigned i = op->result_count; i < op->slot_count; i++)
            op->slots[i] = originals[op->slots[i]];
        if (is_copy(op) && draft->values[op->slots[0]].definitions == 1 &&
            value_never_changes(draft, op->slots[1])) {
            originals[op->slots[0]] = op->slots[1];
            op_drop(op);
        } else if (op->kind == OP_ATOMIC && draft->values[op->slots[0]].uses == 0) {
            op->slots++;
            op->slot_count--;
            op->result_count--;
        }
    }
    /* In a loop, a use can come before its copy. */
    for (Op *op = draft->ops; op < draft->ops + draft->op_count; op++)
        for (unsigned i = op->result_count; i < op->slot_count; i++)
            op->slots[i] = originals[op->slots[i]];
}

/*
 * The compiler loads three neighbours as a vector of four. The fourth is no access of the
 * program's, so it must not be found out of bounds or in a race.
 */
static void trim_load(const Draft *draft, Op *op)
{
    while (op->memory.count > 1 && draft->values[op->slots[op->memory.count - 1]].uses == 0)
        op->memory.count--;
    for (unsigned i = 0; i + 1 < op->memory.count; i++)
        op->memory.unused |= (uint8_t)((draft->values[op->slots[i]].uses == 0) << i);
}

static bool may_discard(const Op *op, unsigned slot)
{
    if (strncmp(op->name, "selp.", 5) == 0)
        return slot + 1 < op->slot_count;
    return strcmp(op->name, "and.pred") == 0 || strcmp(op->name, "or.pred") == 0;
}

/* For each value, whether it has an effect other than through a choice between two. */
static const bool *find_needed(const Draft *draft)
{
    bool *is_needed = arena_allocate(draft->scratch, draft->value_count, sizeof *is_needed);
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (const Op *op = draft->ops + draft->op_count; op-- > draft->ops;) {
            bool matters = op->kind != OP_COMPUTE;
            for (unsigned i = 0; i < op->result_count; i++)
                matters |= is_needed[op->slots[i]];
            for (unsigned i = op->result_count; matters && i < op->slot_count; i++)
                if (!is_needed[op->slots[i]] && (op->kind != OP_COMPUTE || !may_discard(op, i)))
                    is_needed[op->slots[i]] = has_changed = true;
        }
    }
    return is_needed;
}

/*
 * A load from a fixed address cannot fault, so for `if (tid == 0) x = s[0];` the compiler makes
 * every thread load, and then choose. The other threads must not be found in a race.
 */
static bool may_be_guess(const Draft *draft, const Op *op, const bool *is_needed)
{
    for (unsigned i = 0; i < op->result_count; i++)
        if (is_needed[op->slots[i]])
            return false;
    return !op->memory.is_volatile && op->memory.scale == 0 &&
           draft->values[op->slots[op->result_count]].preset.kind == PRESET_CONSTANT;
}

void describe_loads(Draft *draft)
{
    draft_count_uses(draft);
    const bool *is_needed = find_needed(draft);
    uint32_t *stores = arena_allocate(draft->scratch, draft->value_count, sizeof *stores);
    for (const Op *op = draft->ops; op < draft->ops + draft->op_count; op++)
        for (unsigned i = 0; op->kind == OP_STORE && i < op->memory.count; i++)
            stores[op->slots[1 + i]]++;
    for (Op *op = draft->ops; op < draft->ops + draft->op_count; op++) {
        if (op->kind != OP_LOAD)
            continue;
        trim_load(draft, op);
        op->memory.may_be_guess = may_be_guess(draft, op, is_needed);
        op->memory.is_only_copied = true;
        for (unsigned i = 0; i < op->memory.count; i++)
            op->memory.is_only_copied &= stores[op->slots[i]] == draft->values[op->slots[i]].uses;
    }
}
