/* The instructions that the lanes of a warp execute together: shuffles, votes and the like. */
#include "simulator/decode/draft.h"

typedef struct {
    Value result, predicate, members, a, b, c;
} Operands;

static Operands no_operands(Draft *draft)
{
    Value zero = draft_constant(draft, 0, false);
    Value result = draft_temporary(draft, false);
    Value predicate = draft_temporary(draft, false);
    return (Operands){result, predicate, draft_constant(draft, UINT32_MAX, false),
                      zero,   zero,      zero};
}

static Op *add_collective(Draft *draft, int kind, Operands operands)
{
    Op *op = draft_add(draft, OP_COLLECTIVE, 2,
                       VALUES(operands.result, operands.predicate, operands.members, operands.a,
                              operands.b, operands.c));
    op->collective.kind = (Collective)kind;
    return op;
}

void lower_whole_warp(Draft *draft)
{
    add_collective(draft, SYNC_WARP, no_operands(draft));
}

Value lower_shuffle_from(Draft *draft, Value value, Value lane)
{
    Operands operands = no_operands(draft);
    operands.a = value;
    operands.b = lane;
    operands.c = draft_constant(draft, LANES - 1, false);
    add_collective(draft, SHUFFLE_INDEX, operands);
    return operands.result;
}

/* All of them have their results first and the mask of their members last. */
static Operands usual_operands(Draft *draft, PtxType result_type)
{
    Operands operands = no_operands(draft);
    const PtxOperand *results = operand_at(draft, 0);
    if (result_type != PTX_NO_TYPE) {
        operands.result = operand_write(draft, operand_item(results, 0), result_type);
        operands.predicate = operand_write(draft, operand_item(results, 1), PTX_PRED);
    }
    operands.members =
        operand_read(draft, operand_at(draft, draft->instruction->operand_count - 1), PTX_B32);
    if (!modifiers_take(&draft->modifiers, "sync"))
        draft->refused = draft->instruction->name;
    return operands;
}

static int take_mode(Draft *draft, const char *choices)
{
    int mode = modifiers_take_one_of(&draft->modifiers, choices);
    if (mode < 0)
        draft->refused = draft->instruction->name;
    return mode < 0 ? 0 : mode;
}

static void lower_shuffle(Draft *draft)
{
    Operands operands = usual_operands(draft, modifiers_take_type(&draft->modifiers));
    operands.a = operand_read(draft, operand_at(draft, 1), PTX_B32);
    operands.b = operand_read(draft, operand_at(draft, 2), PTX_B32);
    operands.c = operand_read(draft, operand_at(draft, 3), PTX_B32);
    add_collective(draft, SHUFFLE_UP + take_mode(draft, "up down bfly idx"), operands);
}

static void lower_vote(Draft *draft)
{
    Operands operands = usual_operands(draft, modifiers_take_type(&draft->modifiers));
    operands.a = operand_read(draft, operand_at(draft, 1), PTX_PRED);
    add_collective(draft, VOTE_ALL + take_mode(draft, "all any uni ballot"), operands);
}

/* PTX leaves the choice open. It is the lowest lane. */
static void lower_election(Draft *draft)
{
    Operands operands = usual_operands(draft, PTX_B32);
    Operands ballot = no_operands(draft);
    ballot.members = operands.members;
    ballot.a = draft_constant(draft, UINT32_MAX, false);
    add_collective(draft, VOTE_BALLOT, ballot);
    Value reversed =
        draft_compute(draft, "brev.b32", VALUES(draft_temporary(draft, false), ballot.result));
    draft_compute(draft, "clz.b32", VALUES(operands.result, reversed));
    Value lane = special_read(draft, "%laneid");
    draft_compute(draft, "setp.eq.u32", VALUES(operands.predicate, operands.result, lane));
}

static void lower_match(Draft *draft)
{
    Operands operands = usual_operands(draft, PTX_B32);
    Value value = operand_read(draft, operand_at(draft, 1), modifiers_take_type(&draft->modifiers));
    operands.a = operand_resize(draft, value, false);
    if (draft_is_wide(draft, value)) {
        Value high = draft_temporary(draft, true);
        draft_compute(draft, "shr.u64", VALUES(high, value, draft_constant(draft, 32, false)));
        operands.b = operand_resize(draft, high, false);
    }
    add_collective(draft, MATCH_ANY + take_mode(draft, "any all"), operands);
}

static void lower_reduction(Draft *draft)
{
    static const char *const names[] = {"add", "min", "max", "and", "or", "xor"};
    PtxType type = modifiers_take_type(&draft->modifiers);
    Operands operands = usual_operands(draft, type);
    operands.a = operand_read(draft, operand_at(draft, 1), type);
    Combine combine =
        arithmetic_atomic(names[take_mode(draft, "add min max and or xor")], type, PTX_SHARED);
    if (combine == NULL || ptx_type_is_float(type))
        draft->refused = draft->instruction->name;
    add_collective(draft, REDUCE_WARP, operands)->collective.combine = combine;
}

bool lower_collective(Draft *draft)
{
    Modifiers *modifiers = &draft->modifiers;
    if (modifiers_opcode_is(modifiers, "shfl"))
        lower_shuffle(draft);
    else if (modifiers_opcode_is(modifiers, "vote"))
        lower_vote(draft);
    else if (modifiers_opcode_is(modifiers, "elect"))
        lower_election(draft);
    else if (modifiers_opcode_is(modifiers, "match"))
        lower_match(draft);
    else if (modifiers_opcode_is(modifiers, "redux"))
        lower_reduction(draft);
    else if (modifiers_opcode_is(modifiers, "bar") && modifiers_take(modifiers, "warp"))
        add_collective(draft, SYNC_WARP, usual_operands(draft, PTX_NO_TYPE));
    else if (modifiers_opcode_is(modifiers, "activemask") && modifiers_take(modifiers, "b32"))
        draft_add(draft, OP_ACTIVE_MASK, 1,
                  VALUES(operand_write(draft, operand_at(draft, 0), PTX_B32)));
    else
        return false;
    return true;
}
