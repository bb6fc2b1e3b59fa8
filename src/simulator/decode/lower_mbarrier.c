/*
 * An mbarrier, which cuda::barrier uses from sm_80 on, is 8 bytes of shared memory whose layout PTX
 * leaves open. Here it has the phase in its top bit, and then three counts: the bytes that bulk
 * copies still owe, the expected arrivals and the pending ones.
 */
#include "simulator/decode/draft.h"

#define PHASE (1ULL << 63)
#define COUNT_MASK 0xFFFFFULL
#define BYTES_MASK 0x3FFFFFULL
enum { EXPECTED = 20, BYTES = 40 };

static uint64_t settle(uint64_t phase, uint64_t bytes, uint64_t expected, uint64_t pending)
{
    bytes &= BYTES_MASK;
    expected &= COUNT_MASK;
    pending &= COUNT_MASK;
    bool is_complete = pending == 0 && bytes == 0;
    return bytes << BYTES | expected << EXPECTED |
           (is_complete ? (~phase & PHASE) | expected : (phase & PHASE) | pending);
}

static uint64_t arrive(uint64_t old, uint64_t count, uint64_t dropped)
{
    return settle(old, old >> BYTES, (old >> EXPECTED) - dropped, old - count);
}

static uint64_t transact(uint64_t old, uint64_t promised, uint64_t delivered)
{
    return settle(old, (old >> BYTES) + promised - delivered, old >> EXPECTED, old);
}

static void add_update(Draft *draft, Combine combine, unsigned address_operand, Value result,
                       Value first, Value second)
{
    Address address = lower_address(draft, operand_at(draft, address_operand), PTX_SHARED);
    Op *op =
        lower_access(draft, OP_ATOMIC, address, sizeof(uint64_t), VALUES(result, first, second));
    op->memory.combine[0] = op->memory.combine[1] = combine;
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

static void lower_bytes(Draft *draft, unsigned address_operand, unsigned bytes_operand,
                        bool are_delivered)
{
    Value zero = draft_constant(draft, 0, true);
    Value bytes = count_at(draft, bytes_operand);
    add_update(draft, transact, address_operand, draft_temporary(draft, true),
               are_delivered ? zero : bytes, are_delivered ? bytes : zero);
}

/* A loop that copies 16 bytes at a time. */
static void copy_in_bulk(Draft *draft, Address to, Address from, Value size)
{
    enum { WORDS = 4, STEP = 4 * WORDS };
    Value done = draft_temporary(draft, true);
    draft_move(draft, done, draft_constant(draft, 0, true));
    uint32_t top = draft->op_count;
    Value goes_on =
        draft_compute(draft, "setp.lt.u64", VALUES(draft_temporary(draft, false), done, size));
    uint32_t branch = draft->op_count;
    draft_add(draft, OP_BRANCH, 0, VALUES(goes_on));
    Value words[WORDS];
    for (unsigned i = 0; i < WORDS; i++)
        words[i] = draft_temporary(draft, false);
    Address sides[] = {from, to};
    for (unsigned i = 0; i < 2; i++) {
        bool is_wide = draft_is_wide(draft, sides[i].base);
        Value offset = operand_resize(draft, done, is_wide);
        sides[i].base =
            draft_compute(draft, is_wide ? "add.u64" : "add.u32",
                          VALUES(draft_temporary(draft, is_wide), sides[i].base, offset));
        lower_access(draft, i == 0 ? OP_LOAD : OP_STORE, sides[i], 4, words, WORDS);
    }
    draft_compute(draft, "add.u64", VALUES(done, done, draft_constant(draft, STEP, true)));
    draft_set_targets(draft, draft_add(draft, OP_JUMP, 0, NULL, 0), (uint32_t[]){~top}, 1);
    draft_set_targets(draft, &draft->ops[branch], (uint32_t[]){~(branch + 1), ~draft->op_count}, 2);
}

/* The copy is made at once. With no clusters, a cluster's shared memory is the block's. */
static void lower_bulk_copy(Draft *draft)
{
    Modifiers *modifiers = &draft->modifiers;
    modifiers_take(modifiers, "async");
    if (modifiers_take_one_of(modifiers, "commit_group wait_group") >= 0) {
        modifiers_take(modifiers, "read");
        return;
    }
    modifiers_take(modifiers, "L2::cache_hint");
    int way = modifiers_take_one_of(modifiers, "mbarrier::complete_tx::bytes bulk_group");
    if (way < 0 || !modifiers_take(modifiers, "global") ||
        modifiers_take_one_of(modifiers, "shared::cta shared::cluster") < 0) {
        draft->refused = draft->instruction->name;
        return;
    }
    bool is_to_shared = way == 0;
    Address to = lower_address(draft, operand_at(draft, 0), is_to_shared ? PTX_SHARED : PTX_GLOBAL);
    Address from =
        lower_address(draft, operand_at(draft, 1), is_to_shared ? PTX_GLOBAL : PTX_SHARED);
    copy_in_bulk(draft, to, from, count_at(draft, 2));
    if (is_to_shared)
        lower_bytes(draft, 3, 2, true);
}

bool lower_mbarrier(Draft *draft)
{
    enum { INIT, ARRIVE, DROP, TEST, TRY, INVALIDATE, EXPECT, COMPLETE };
    Modifiers *modifiers = &draft->modifiers;
    if (modifiers_opcode_is(modifiers, "cp") && modifiers_take(modifiers, "bulk")) {
        lower_bulk_copy(draft);
        return true;
    }
    bool is_for_copies =
        modifiers_opcode_is(modifiers, "cp") && modifiers_take(modifiers, "mbarrier");
    if (!is_for_copies && !modifiers_opcode_is(modifiers, "mbarrier"))
        return false;
    draft->routine->synchronises_by_hand = true;
    while (modifiers_take_one_of(modifiers, "async shared shared::cta b64 noComplete cta cluster "
                                            "acquire release relaxed") >= 0)
        continue;
    int kind = modifiers_take_one_of(modifiers, "init arrive arrive_drop test_wait try_wait inval "
                                                "expect_tx complete_tx");
    Value zero = draft_constant(draft, 0, true);
    if (is_for_copies) {
        /* The copies are already complete. Without .noinc, their arrival only undoes itself. */
        Value count = draft_constant(draft, modifiers_take(modifiers, "noinc"), true);
        add_update(draft, arrive, 0, draft_temporary(draft, true), count, zero);
    } else if (kind == INIT) {
        lower_init(draft);
    } else if (kind == ARRIVE || kind == DROP) {
        bool has_bytes = modifiers_take(modifiers, "expect_tx");
        if (has_bytes)
            lower_bytes(draft, 1, 2, false);
        Value count = has_bytes ? draft_constant(draft, 1, true) : count_at(draft, 2);
        add_update(draft, arrive, 1, operand_write(draft, operand_at(draft, 0), PTX_B64), count,
                   kind == DROP ? count : zero);
    } else if (kind == TEST || kind == TRY) {
        lower_test(draft);
    } else if (kind == EXPECT || kind == COMPLETE) {
        lower_bytes(draft, 0, 1, kind == COMPLETE);
    } else if (kind != INVALIDATE) {
        draft->refused = draft->instruction->name;
    }
    return true;
}
