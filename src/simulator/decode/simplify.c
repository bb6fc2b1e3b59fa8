/* Removes the copies that PTX is full of, and the results of atomics that nothing reads. */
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
