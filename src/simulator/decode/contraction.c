/*
 * PTX lets ptxas fuse a multiplication and an addition that name no rounding, which changes the
 * last bit. This makes the choice that ptxas was seen to make: a product is fused if all its uses
 * can be, in its own basic block. A product with one use comes first, and then a first operand.
 */
#include <string.h>

#include "simulator/decode/draft.h"

static const struct {
    const char *multiply, *add, *subtract, *fused, *flip_sign;
    uint64_t sign;
} families[] = {
    {"mul.f32", "add.f32", "sub.f32", "fma.rn.f32", "xor.b32", 1ULL << 31},
    {"mul.ftz.f32", "add.ftz.f32", "sub.ftz.f32", "fma.rn.ftz.f32", "xor.b32", 1ULL << 31},
    {"mul.f64", "add.f64", "sub.f64", "fma.rn.f64", "xor.b64", 1ULL << 63},
    {"mul.f16", "add.f16", "sub.f16", "fma.rn.f16", "xor.b32", 0x8000},
    {"mul.f16x2", "add.f16x2", "sub.f16x2", "fma.rn.f16x2", "xor.b32", 0x80008000},
    {"mul.bf16", "add.bf16", "sub.bf16", "fma.rn.bf16", "xor.b32", 0x8000},
    {"mul.bf16x2", "add.bf16x2", "sub.bf16x2", "fma.rn.bf16x2", "xor.b32", 0x80008000},
};
enum { FAMILIES = sizeof families / sizeof *families };

typedef struct {
    bool is_fused;
    unsigned family, side; /* `side` is the operand, 1 or 2, that is the product */
    uint32_t product;
} Choice;

static unsigned family_of_product(const Op *op)
{
    unsigned family = op->kind == OP_COMPUTE && op->name[0] == 'm' ? 0 : FAMILIES;
    while (family < FAMILIES && strcmp(op->name, families[family].multiply) != 0)
        family++;
    return family;
}

static bool is_sum(const Op *op, unsigned family)
{
    return strcmp(op->name, families[family].add) == 0 ||
           strcmp(op->name, families[family].subtract) == 0;
}

static bool ends_basic_block(const Draft *draft, uint32_t index)
{
    if (draft->ops[index].kind >= OP_CALL)
        return true;
    const Stretch *next = &draft->stretches[draft->stretch_of[index + 1]];
    return next->first == index + 1 && next->is_target;
}

/* Counts the uses that can be fused with the product as this side or an earlier one. */
static uint32_t find_sums(const Draft *draft, uint32_t product, unsigned last_side, Choice *choices,
                          bool is_chosen)
{
    const Op *multiply = &draft->ops[product];
    unsigned family = family_of_product(multiply);
    uint32_t uses = draft->values[multiply->slots[0]].uses;
    uint32_t found = 0;
    for (uint32_t index = product; found < uses; index++) {
        const Op *op = &draft->ops[index];
        for (unsigned side = 1; side <= last_side && op->slot_count == 3; side++) {
            if (op->slots[side] != multiply->slots[0] || op->slots[3 - side] == op->slots[side] ||
                choices[index].is_fused || !is_sum(op, family))
                continue;
            found++;
            if (is_chosen)
                choices[index] = (Choice){true, family, side, product};
        }
        if (op_writes(op, multiply->slots[1]) || op_writes(op, multiply->slots[2]) ||
            ends_basic_block(draft, index))
            break;
    }
    return found;
}

static void add_fused(Draft *draft, const Op *sum, const Op *multiply, Choice choice)
{
    Value terms[] = {multiply->slots[1], sum->slots[3 - choice.side]};
    draft->place = sum->place;
    if (strcmp(sum->name, families[choice.family].subtract) == 0) {
        Value *negated = &terms[choice.side == 1];
        bool is_wide = draft_is_wide(draft, *negated);
        Value sign = draft_constant(draft, families[choice.family].sign, is_wide);
        *negated = draft_compute(draft, families[choice.family].flip_sign,
                                 VALUES(draft_temporary(draft, is_wide), *negated, sign));
    }
    draft_compute(draft, families[choice.family].fused,
                  VALUES(sum->slots[0], terms[0], multiply->slots[2], terms[1]));
}

static void rewrite(Draft *draft, const Choice *choices, const bool *is_absorbed)
{
    Draft old = *draft;
    uint32_t *moved = arena_allocate(draft->scratch, old.op_count, sizeof *moved);
    draft->ops = NULL;
    draft->op_count = 0;
    for (uint32_t index = 0; index < old.op_count; index++) {
        moved[index] = draft->op_count;
        if (choices[index].is_fused)
            add_fused(draft, &old.ops[index], &old.ops[choices[index].product], choices[index]);
        else if (!is_absorbed[index])
            ARENA_APPEND(draft->scratch, draft->ops, draft->op_count, old.ops[index]);
    }
    for (Op *op = draft->ops; op < draft->ops + draft->op_count; op++)
        for (uint32_t i = 0; op->kind >= OP_JUMP && i < op->flow.count; i++)
            op->flow.targets[i] = (int32_t)moved[op->flow.targets[i]];
}

void contract_products(Draft *draft)
{
    draft_count_uses(draft);
    Choice *choices = arena_allocate(draft->scratch, draft->op_count, sizeof *choices);
    bool *is_absorbed = arena_allocate(draft->scratch, draft->op_count, sizeof *is_absorbed);
    for (unsigned pass = 0; pass < 4; pass++) {
        unsigned last_side = 1 + pass % 2;
        for (uint32_t index = 0; index < draft->op_count; index++) {
            if (is_absorbed[index] || family_of_product(&draft->ops[index]) == FAMILIES)
                continue;
            const ValueFacts *facts = &draft->values[draft->ops[index].slots[0]];
            if (facts->definitions == 1 && (facts->uses == 1) == (pass < 2) &&
                find_sums(draft, index, last_side, choices, false) == facts->uses) {
                find_sums(draft, index, last_side, choices, true);
                is_absorbed[index] = true;
            }
        }
    }
    rewrite(draft, choices, is_absorbed);
}
