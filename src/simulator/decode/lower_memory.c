/* Loads, stores, atomics and the conversion of addresses. */
#include <string.h>

#include "simulator/decode/draft.h"
#include "simulator/memory/allocations.h"

enum { MAX_ELEMENTS = 8 };

PtxSpace lower_take_space(Draft *draft)
{
    static const PtxSpace spaces[] = {PTX_GENERIC, PTX_GLOBAL, PTX_CONST, PTX_SHARED, PTX_SHARED,
                                      PTX_LOCAL,   PTX_PARAM,  PTX_PARAM, PTX_PARAM};
    return spaces[1 + modifiers_take_one_of(&draft->modifiers,
                                            "global const shared shared::cta local param "
                                            "param::entry param::func")];
}

/* Caches change no result, and there are none here. */
static void take_cache_hints(Modifiers *modifiers)
{
    while (modifiers_take_one_of(modifiers,
                                 "weak nc ca cg cs lu wb wt L1::evict_normal L1::evict_unchanged "
                                 "L1::evict_first L1::evict_last L1::no_allocate L2::evict_normal "
                                 "L2::evict_first L2::evict_last L2::64B L2::128B L2::256B "
                                 "L2::cache_hint") >= 0)
        continue;
}

/* Every access is seen by all threads at once, which meets any order and scope. */
static bool take_ordering(Modifiers *modifiers)
{
    modifiers_take_one_of(modifiers, "cta cluster gpu sys gl");
    return modifiers_take_one_of(modifiers, "relaxed acquire release acq_rel sc") > 0;
}

Address lower_address(Draft *draft, const PtxOperand *operand, PtxSpace space)
{
    PtxOperand base = *operand;
    base.offset = 0;
    const PtxVariable *variable = base.kind == PTX_VARIABLE ? base.variable : NULL;
    if (variable != NULL && space == PTX_GENERIC)
        space = variable->space;
    if (space == PTX_PARAM) {
        bool is_of_kernel = variable != NULL ? variable->address >= PARAMETER_WINDOW
                                             : draft->routine->function->is_kernel;
        space = is_of_kernel ? PTX_GLOBAL : PTX_LOCAL;
    }
    bool is_narrow = space == PTX_SHARED || space == PTX_LOCAL;
    return (Address){space == PTX_CONST ? PTX_GLOBAL : space,
                     operand_read(draft, &base, is_narrow ? PTX_U32 : PTX_U64), operand->offset};
}

Op *lower_access(Draft *draft, OpKind kind, Address address, unsigned size, const Value *values,
                 unsigned count)
{
    unsigned results = kind == OP_LOAD ? count : kind == OP_ATOMIC;
    Value slots[MAX_ELEMENTS + 1];
    for (unsigned i = 0; i < count; i++)
        slots[i + (i >= results)] = values[i];
    slots[results] = address.base;
    Op *op = draft_add(draft, kind, results, slots, count + 1);
    op->memory.offset = address.offset;
    op->memory.space = address.space;
    op->memory.size = (uint8_t)size;
    op->memory.count = kind == OP_ATOMIC ? 1 : (uint8_t)count;
    op->memory.alignment = (uint8_t)(size * op->memory.count);
    if (size == 0 || size > 8)
        draft->refused = draft->instruction->name;
    return op;
}

/* A kernel's parameters are the same for the whole launch, so they are loaded before it starts. */
static bool load_parameters(Draft *draft, Address address, unsigned size, const Value *results,
                            unsigned count)
{
    Preset base = draft->values[address.base].preset;
    uint64_t offset = base.value + address.offset - PARAMETER_WINDOW - PARAMETER_START;
    if (base.kind != PRESET_CONSTANT || offset > UINT32_MAX || size > 8 ||
        offset + (uint64_t)size * count > draft->routine->parameter_bytes)
        return false;
    for (unsigned i = 0; i < count; i++, offset += size)
        draft_move(draft, results[i],
                   draft_preset(draft, (Preset){PRESET_PARAMETER, .is_wide = size == 8,
                                                .size = (uint8_t)size, .value = offset}));
    return true;
}

static void lower_transfer(Draft *draft, OpKind kind)
{
    Modifiers *modifiers = &draft->modifiers;
    PtxSpace space = lower_take_space(draft);
    take_cache_hints(modifiers);
    bool is_volatile = modifiers_take_one_of(modifiers, "volatile cv") >= 0;
    uint32_t before = modifiers->left;
    take_ordering(modifiers);
    bool is_atomic = modifiers->left != before;
    draft->routine->synchronises_by_hand |= is_atomic;
    unsigned count = 1U << (1 + modifiers_take_one_of(modifiers, "v2 v4 v8"));
    PtxType type = modifiers_take_type(modifiers);
    const PtxOperand *data = operand_at(draft, kind == OP_STORE);
    Value values[MAX_ELEMENTS];
    for (unsigned i = 0; i < count; i++)
        values[i] =
            (kind == OP_LOAD ? operand_write : operand_read)(draft, operand_item(data, i), type);
    Address address = lower_address(draft, operand_at(draft, kind == OP_LOAD), space);
    if (kind == OP_STORE || !load_parameters(draft, address, ptx_type_size(type), values, count))
        lower_access(draft, kind, address, ptx_type_size(type), values, count)->memory.is_volatile =
            is_volatile || is_atomic;
}

static void lower_atomic(Draft *draft, bool has_result)
{
    static const char *const names[] = {"cas", "exch", "add", "inc", "dec",
                                        "min", "max",  "and", "or",  "xor"};
    Modifiers *modifiers = &draft->modifiers;
    PtxSpace space = lower_take_space(draft);
    take_cache_hints(modifiers);
    modifiers_take(modifiers, "noftz");
    bool is_ordered = take_ordering(modifiers);
    int which = modifiers_take_one_of(modifiers, "cas exch add inc dec min max and or xor");
    draft->routine->synchronises_by_hand |= is_ordered || which <= 1;
    PtxType type = modifiers_take_type(modifiers);
    Combine combine[2] = {0};
    for (int i = 0; i < 2 && which >= 0; i++)
        combine[i] = arithmetic_atomic(names[which], type, i ? PTX_SHARED : PTX_GLOBAL);
    if (combine[0] == NULL)
        draft->refused = draft->instruction->name;
    else if (strcmp(names[which], "add") == 0 && !ptx_type_is_float(type))
        combine[0] = combine[1] = NULL;
    /* Only each element of a vector is atomic. */
    Address address = lower_address(draft, operand_at(draft, has_result), space);
    unsigned count = 1U << (1 + modifiers_take_one_of(modifiers, "v2 v4 v8"));
    for (unsigned i = 0; i < count; i++, address.offset += ptx_type_size(type)) {
        Value result = has_result
                           ? operand_write(draft, operand_item(operand_at(draft, 0), i), type)
                           : draft_temporary(draft, ptx_type_size(type) == 8);
        Value b = operand_read(draft, operand_item(operand_at(draft, has_result + 1), i), type);
        Value c = which == 0 ? operand_read(draft, operand_at(draft, has_result + 2), type) : b;
        Op *op = lower_access(draft, OP_ATOMIC, address, ptx_type_size(type), VALUES(result, b, c));
        memcpy(op->memory.combine, combine, sizeof combine);
    }
}

static uint64_t window_of(PtxSpace space)
{
    return space == PTX_SHARED ? SHARED_WINDOW : space == PTX_LOCAL ? LOCAL_WINDOW : 0;
}

static void lower_conversion(Draft *draft)
{
    bool is_to_space = modifiers_take(&draft->modifiers, "to");
    uint64_t window = window_of(lower_take_space(draft));
    modifiers_take(&draft->modifiers, "u64");
    Value result = operand_write(draft, operand_at(draft, 0), PTX_U64);
    Value address = operand_read(draft, operand_at(draft, 1), PTX_U64);
    if (window == 0)
        draft_move(draft, result, address);
    else
        draft_compute(draft, is_to_space ? "sub.u64" : "add.u64",
                      VALUES(result, address, draft_constant(draft, window, true)));
}

static PtxSpace space_of(uint64_t address)
{
    static const PtxSpace windows[] = {PTX_SHARED, PTX_LOCAL, PTX_PARAM};
    uint64_t window = (address - SHARED_WINDOW) >> 32;
    if (window < sizeof windows / sizeof *windows)
        return windows[window];
    const Allocation *allocation = allocation_near(address);
    return allocation != NULL && allocation->region == REGION_CONSTANT ? PTX_CONST : PTX_GLOBAL;
}

/* A kernel's parameters are in global memory too. */
static void test_space(char *registers, const uint32_t *slots, uint32_t wanted)
{
    for (int lane = 0; lane < LANES; lane++) {
        PtxSpace space = space_of(((const uint64_t *)(registers + slots[1]))[lane]);
        bool is_in = space == wanted || (space == PTX_PARAM && wanted == PTX_GLOBAL);
        ((uint32_t *)(registers + slots[0]))[lane] = is_in ? UINT32_MAX : 0;
    }
}

static void lower_space_test(Draft *draft)
{
    Value address = operand_read(draft, operand_at(draft, 1), PTX_U64);
    Value result = operand_write(draft, operand_at(draft, 0), PTX_PRED);
    Op *op = draft_add(draft, OP_COMPUTE, 1, VALUES(result, address));
    op->compute = test_space;
    op->options = lower_take_space(draft);
}

/* Copies the first `wanted` bytes, and fills the rest with zeros. */
static void copy_with_zeros(Draft *draft, Address to, Address from, unsigned size, Value wanted)
{
    for (unsigned i = 0; i < size; i++, to.offset++, from.offset++) {
        Value byte = draft_temporary(draft, false);
        Value is_wanted = draft_temporary(draft, false);
        draft_move(draft, byte, draft_constant(draft, 0, false));
        draft_compute(draft, "setp.gt.u32",
                      VALUES(is_wanted, wanted, draft_constant(draft, i, false)));
        uint32_t targets[] = {~(draft->op_count + 1), ~(draft->op_count + 2)};
        draft_set_targets(draft, draft_add(draft, OP_BRANCH, 0, VALUES(is_wanted)), targets, 2);
        lower_access(draft, OP_LOAD, from, 1, &byte, 1);
        lower_access(draft, OP_STORE, to, 1, &byte, 1);
    }
}

/* The copy is made at once, so the instructions that wait for it have nothing to do. */
static void lower_asynchronous_copy(Draft *draft)
{
    Modifiers *modifiers = &draft->modifiers;
    if (modifiers_take_one_of(modifiers, "commit_group wait_group wait_all") >= 0)
        return;
    unsigned usual_count = 3 + modifiers_take(modifiers, "L2::cache_hint");
    take_cache_hints(modifiers);
    modifiers_take_one_of(modifiers, "shared shared::cta");
    modifiers_take(modifiers, "global");
    const PtxOperand *size = operand_at(draft, 2);
    const PtxOperand *read =
        draft->instruction->operand_count > usual_count ? operand_at(draft, 3) : size;
    if (size->kind != PTX_INTEGER || size->value > 16 || size->value == 0 ||
        (read->kind == PTX_REGISTER &&
         draft->routine->function->registers[read->index] == PTX_PRED)) {
        draft->refused = draft->instruction->name;
        return;
    }
    Address to = lower_address(draft, operand_at(draft, 0), PTX_SHARED);
    Address from = lower_address(draft, operand_at(draft, 1), PTX_GLOBAL);
    if (read->kind != PTX_INTEGER || read->value != size->value) {
        copy_with_zeros(draft, to, from, (unsigned)size->value, operand_read(draft, read, PTX_U32));
        return;
    }
    Value words[4];
    unsigned count = (unsigned)size->value / 4;
    for (unsigned i = 0; i < count; i++)
        words[i] = draft_temporary(draft, false);
    lower_access(draft, OP_LOAD, from, 4, words, count);
    lower_access(draft, OP_STORE, to, 4, words, count);
}

bool lower_memory(Draft *draft)
{
    Modifiers *modifiers = &draft->modifiers;
    if (modifiers_opcode_is(modifiers, "ld") || modifiers_opcode_is(modifiers, "ldu")) {
        lower_transfer(draft, OP_LOAD);
    } else if (modifiers_opcode_is(modifiers, "st")) {
        lower_transfer(draft, OP_STORE);
    } else if (modifiers_opcode_is(modifiers, "atom") || modifiers_opcode_is(modifiers, "red")) {
        lower_atomic(draft, modifiers_opcode_is(modifiers, "atom"));
    } else if (modifiers_opcode_is(modifiers, "cvta")) {
        lower_conversion(draft);
    } else if (modifiers_opcode_is(modifiers, "isspacep")) {
        lower_space_test(draft);
    } else if (modifiers_opcode_is(modifiers, "membar") ||
               modifiers_opcode_is(modifiers, "fence")) {
        take_ordering(modifiers);
        while (modifiers_take_one_of(modifiers, "proxy async global shared::cta mbarrier_init") >=
               0)
            continue;
        draft->routine->synchronises_by_hand = true;
        draft_add(draft, OP_FENCE, 0, NULL, 0);
    } else if (modifiers_opcode_is(modifiers, "prefetch") ||
               modifiers_opcode_is(modifiers, "prefetchu")) {
        lower_take_space(draft);
        take_cache_hints(modifiers);
        modifiers_take_one_of(modifiers, "L1 L2");
    } else if (modifiers_opcode_is(modifiers, "cp") && modifiers_take(modifiers, "async")) {
        lower_asynchronous_copy(draft);
    } else {
        return false;
    }
    return true;
}
