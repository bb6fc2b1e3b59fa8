/* Turns each of a function's instructions into ops. */
#include "simulator/decode/draft.h"

static bool lower_arithmetic(Draft *draft, Value carry)
{
    Arithmetic chosen;
    if (!arithmetic_choose(draft->instruction, &chosen))
        return false;
    draft->modifiers.left = 0;
    if (chosen.needs_whole_warp)
        lower_whole_warp(draft);
    Value values[MAX_SLOTS];
    unsigned count = 0;
    for (unsigned i = 0; i < draft->instruction->operand_count; i++) {
        const PtxOperand *operand = operand_at(draft, i);
        for (unsigned item = 0; item < operand_item_count(operand); item++, count++) {
            if (chosen.writes_carry && count + 1 == chosen.result_count)
                values[count++] = carry;
            if (count >= chosen.slot_count)
                return false;
            values[count] = (count < chosen.result_count ? operand_write : operand_read)(
                draft, operand_item(operand, item), chosen.types[count]);
        }
    }
    if (count + chosen.reads_carry != chosen.slot_count)
        return false;
    if (chosen.reads_carry)
        values[count++] = carry;
    Op *op = draft_add(draft, OP_COMPUTE, chosen.result_count, values, count);
    op->compute = chosen.compute;
    op->options = chosen.options;
    return true;
}

/* What is not supported becomes an op too, so that only a thread that reaches it is stopped. */
static void lower_instruction(Draft *draft, Value carry)
{
    uint32_t first = draft->op_count;
    draft->modifiers = modifiers_of(draft->instruction->name);
    draft->refused = NULL;
    draft->afterwards = NULL;
    draft->afterwards_count = 0;
    bool is_known = lower_control(draft) || lower_mbarrier(draft) || lower_memory(draft) ||
                    lower_collective(draft) || lower_matrix(draft) ||
                    lower_arithmetic(draft, carry);
    if (!is_known || draft->modifiers.left != 0 || draft->refused != NULL) {
        draft->op_count = first;
        Op *op = draft_add(draft, OP_UNSUPPORTED, 0, NULL, 0);
        if (draft->refused != NULL)
            op->name = draft->refused;
        return;
    }
    for (uint32_t i = 0; i < draft->afterwards_count; i++)
        ARENA_APPEND(draft->scratch, draft->ops, draft->op_count, draft->afterwards[i]);
}

/* A guard becomes a branch to the label, or around the instruction. */
static void lower_guarded(Draft *draft, uint32_t index, Value carry)
{
    const PtxInstruction *instruction = draft->instruction;
    PtxOperand guard = *instruction->guard;
    bool is_negated = guard.is_negated;
    guard.is_negated = false;
    Value predicate = operand_read(draft, &guard, PTX_PRED);
    uint32_t branch = draft->op_count;
    draft_add(draft, OP_BRANCH, 0, VALUES(predicate));
    lower_instruction(draft, carry);
    uint32_t targets[2];
    targets[!is_negated] = index + 1;
    targets[is_negated] = ~(branch + 1);
    if (draft->op_count == branch + 2 && draft->ops[branch + 1].kind == OP_JUMP) {
        targets[is_negated] = (uint32_t)draft->ops[--draft->op_count].flow.targets[0];
        draft->ops[branch].flow.is_in_source = true;
    }
    draft_set_targets(draft, &draft->ops[branch], targets, 2);
}

/* So far a target is an instruction's index, or the complement of an op's. */
static void resolve_targets(Draft *draft, const uint32_t *first_ops)
{
    for (Op *op = draft->ops; op < draft->ops + draft->op_count; op++) {
        for (uint32_t i = 0; op->kind >= OP_JUMP && i < op->flow.count; i++) {
            int32_t *target = &op->flow.targets[i];
            *target = *target < 0 ? ~*target : (int32_t)first_ops[*target];
        }
    }
}

void lower_function(Draft *draft)
{
    const PtxFunction *function = draft->routine->function;
    for (uint32_t i = 0; i < function->register_count; i++)
        draft_temporary(draft, ptx_type_size(function->registers[i]) == 8);
    Value carry = draft_temporary(draft, false);
    operands_place_variables(draft);
    uint32_t *first_ops =
        arena_allocate(draft->scratch, function->instruction_count + 1, sizeof *first_ops);
    for (uint32_t i = 0; i < function->instruction_count; i++) {
        const PtxInstruction *instruction = draft->instruction = &function->instructions[i];
        draft->place = instruction->place;
        first_ops[i] = draft->op_count;
        if (instruction->guard != NULL)
            lower_guarded(draft, i, carry);
        else
            lower_instruction(draft, carry);
    }
    first_ops[function->instruction_count] = draft->op_count;
    draft_add(draft, function->is_kernel ? OP_EXIT : OP_RETURN, 0, NULL, 0);
    resolve_targets(draft, first_ops);
}
