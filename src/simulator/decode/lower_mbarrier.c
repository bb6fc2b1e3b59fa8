/*
 * An mbarrier, which cuda::barrier uses from sm_80 on, is 8 bytes of shared memory whose layout PTX
 * leaves open. Here it has the phase in its top bit, and then the expected and the pending count.
 */
#include "simulator/decode/draft.h"

#define PHASE (1ULL << 63)
#define COUNT_MASK 0xFFFFFULL
enum { EXPECTED = 32 };

static uint64_t arrive(uint64_t old, uint64_t count, uint64_t dropped)
{
    uint64_t expected = ((old >> EXPECTED) - dropped) & COUNT_MASK;
    uint64_t pending = (old - count) & COUNT_MASK;
    return expected << EXPECTED |
           (pending == 0 ? (~old & PHASE) | expected : (old & PHASE) | pending);
}

static void add_arrival(Draft *draft, unsigned address_operand, Value result, Value count,
                        Value dropped)
{
    Address address = lower_address(draft, operand_at(draft, address_operand), PTX_SHARED);
    Op *op =
        lower_access(draft, OP_ATOMIC, address, sizeof(uint64_t), VALUES(result, count, dropped));
    op->memory.combine[0] = op->memory.combine[1] = arrive;
}

static Value count_at(Draft *draft, unsigned index)
{
    if (index >= draft->instruction->operand_count)
        return draft_constant(draft, 1, true);
    return operand_read(draft, operand_at(draft, index), PTX_U64);
}

static void lower_init(Draft *draft)
{
    Value both_counts = draft_constant(draft, (1ULL << EXPECTED) + 1, true);
    Value state = draft_compute(
        draft, "mul.lo.u64", VALUES(draft_temporary(draft, true), count_at(draft, 1), both_counts));
    Address address = lower_address(draft, operand_at(draft, 0), PTX_SHARED);
    lower_access(draft, OP_STORE, address, sizeof(uint64_t), &state, 1)->memory.is_volatile = true;
}

/* The phase that is asked about is complete once the barrier is in the other one. */
static void lower_test(Draft *draft)
{
    Value phase = operand_read(draft, operand_at(draft, 2), PTX_U64);
    if (modifiers_take(&draft->modifiers, "parity"))
        phase = draft_compute(
            draft, "shl.b64",
            VALUES(draft_temporary(draft, true), phase, draft_constant(draft, 63, false)));
    Value state = draft_temporary(draft, true);
    Address address = lower_address(draft, operand_at(draft, 1), PTX_SHARED);
    lower_access(draft, OP_LOAD, address, sizeof(uint64_t), &state, 1)->memory.is_volatile = true;
    Value difference =
        draft_compute(draft, "xor.b64", VALUES(draft_temporary(draft, true), state, phase));
    Value result = operand_write(draft, operand_at(draft, 0), PTX_PRED);
    draft_compute(draft, "setp.lt.s64", VALUES(result, difference, draft_constant(draft, 0, true)));
}

bool lower_mbarrier(Draft *draft)
{
    enum { INIT, ARRIVE, DROP, TEST, TRY, INVALIDATE };
    Modifiers *modifiers = &draft->modifiers;
    bool is_for_copies =
        modifiers_opcode_is(modifiers, "cp") && modifiers_take(modifiers, "mbarrier");
    if (!is_for_copies && !modifiers_opcode_is(modifiers, "mbarrier"))
        return false;
    draft->routine->synchronises_by_hand = true;
    while (modifiers_take_one_of(modifiers, "async shared shared::cta b64 noComplete cta cluster "
                                            "acquire release relaxed") >= 0)
        continue;
    int kind = modifiers_take_one_of(modifiers, "init arrive arrive_drop test_wait try_wait inval");
    Value zero = draft_constant(draft, 0, true);
    if (is_for_copies) {
        /* The copies are already complete. Without .noinc, their arrival only undoes itself. */
        Value count = draft_constant(draft, modifiers_take(modifiers, "noinc"), true);
        add_arrival(draft, 0, draft_temporary(draft, true), count, zero);
    } else if (kind == INIT) {
        lower_init(draft);
    } else if (kind == ARRIVE || kind == DROP) {
        Value count = count_at(draft, 2);
        add_arrival(draft, 1, operand_write(draft, operand_at(draft, 0), PTX_B64), count,
                    kind == DROP ? count : zero);
    } else if (kind == TEST || kind == TRY) {
        lower_test(draft);
    } else if (kind != INVALIDATE) {
        draft->refused = draft->instruction->name;
    }
    return true;
}
