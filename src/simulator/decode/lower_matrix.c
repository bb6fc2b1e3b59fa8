/* The loads and stores of matrix fragments, as ordinary accesses of each lane's elements. */
#include "simulator/decode/draft.h"

static Value word(Draft *draft, uint32_t value)
{
    return draft_constant(draft, value, false);
}

/* Loads or stores the elements that are packed in one register. */
static void move_elements(Draft *draft, bool is_store, const PtxOperand *operand,
                          const Address *addresses, unsigned count, unsigned size)
{
    PtxType type = size == 8 ? PTX_B64 : PTX_B32;
    Value packed = is_store ? operand_read(draft, operand, type) : 0;
    for (unsigned i = 0; i < count; i++) {
        Value element = draft_temporary(draft, size == 8);
        Value shift = word(draft, i * size * 8);
        if (is_store)
            draft_compute(draft, size == 8 ? "shr.u64" : "shr.u32", VALUES(element, packed, shift));
        lower_access(draft, is_store ? OP_STORE : OP_LOAD, addresses[i], size, &element, 1);
        if (!is_store && i > 0)
            element = draft_compute(draft, "bfi.b32",
                                    VALUES(draft_temporary(draft, false), element, packed, shift,
                                           word(draft, size * 8)));
        packed = is_store ? packed : element;
    }
    if (!is_store)
        draft_move(draft, operand_write(draft, operand, type), packed);
}

static Address element_address(Draft *draft, const Fragment *fragment, Address matrix, Value stride,
                               unsigned which, unsigned element)
{
    uint8_t lines[LANES];
    uint8_t positions[LANES];
    for (int lane = 0; lane < LANES; lane++) {
        lines[lane] = fragment->elements[which][element][lane].line;
        positions[lane] = fragment->elements[which][element][lane].position;
    }
    Value index = draft_temporary(draft, false);
    Value line = draft_table(draft, lines);
    draft_compute(draft, "mad.lo.u32", VALUES(index, line, stride, draft_table(draft, positions)));
    bool is_wide = draft_is_wide(draft, matrix.base);
    Value address = draft_temporary(draft, is_wide);
    matrix.base =
        draft_compute(draft, is_wide ? "mad.wide.u32" : "mad.lo.u32",
                      VALUES(address, index, word(draft, fragment->element_size), matrix.base));
    return matrix;
}

static void lower_fragment(Draft *draft, const Fragment *fragment)
{
    draft->modifiers.left = 0;
    lower_whole_warp(draft);
    Address matrix = lower_address(draft, operand_at(draft, !fragment->is_store), fragment->space);
    Value stride = draft->instruction->operand_count > 2
                       ? operand_read(draft, operand_at(draft, 2), PTX_U32)
                       : word(draft, fragment->default_stride);
    for (unsigned which = 0; which < fragment->register_count; which++) {
        const PtxOperand *operand = operand_item(operand_at(draft, fragment->is_store), which);
        Address addresses[4];
        for (unsigned i = 0; i < fragment->elements_per_register; i++)
            addresses[i] = element_address(draft, fragment, matrix, stride, which, i);
        move_elements(draft, fragment->is_store, operand, addresses,
                      fragment->elements_per_register, fragment->element_size);
    }
}

/* Lane 8m + r gives the address of row r of matrix m, and each lane gets two 16-bit elements. */
static Address address_in_matrix(Draft *draft, Address rows, unsigned matrix, unsigned half,
                                 bool is_transposed)
{
    uint8_t sources[LANES];
    uint8_t offsets[LANES];
    for (unsigned lane = 0; lane < LANES; lane++) {
        unsigned along = lane % 4 * 2 + half;
        sources[lane] = (uint8_t)(8 * matrix + (is_transposed ? along : lane / 4));
        offsets[lane] = (uint8_t)(2 * (is_transposed ? lane / 4 : along));
    }
    Value row = lower_shuffle_from(draft, rows.base, draft_table(draft, sources));
    Value offset = draft_table(draft, offsets);
    rows.base = draft_compute(draft, "add.u32", VALUES(draft_temporary(draft, false), row, offset));
    return rows;
}

static void lower_matrices(Draft *draft, bool is_store)
{
    Modifiers *modifiers = &draft->modifiers;
    while (modifiers_take_one_of(modifiers, "sync aligned m8n8 b16 x1 x2 x4") >= 0)
        continue;
    bool is_transposed = modifiers_take(modifiers, "trans");
    /* The low half of a generic address in the shared window is its shared address. */
    lower_take_space(draft);
    Address rows = lower_address(draft, operand_at(draft, !is_store), PTX_SHARED);
    Value own_rows = draft_temporary(draft, false);
    draft_move(draft, own_rows, rows.base);
    rows.base = own_rows;
    for (unsigned i = 0; i < operand_item_count(operand_at(draft, is_store)); i++) {
        Address halves[] = {address_in_matrix(draft, rows, i, 0, is_transposed),
                            address_in_matrix(draft, rows, i, 1, is_transposed)};
        move_elements(draft, is_store, operand_item(operand_at(draft, is_store), i), halves, 2, 2);
    }
}

bool lower_matrix(Draft *draft)
{
    Fragment fragment;
    if (modifiers_opcode_is(&draft->modifiers, "ldmatrix"))
        lower_matrices(draft, false);
    else if (modifiers_opcode_is(&draft->modifiers, "stmatrix"))
        lower_matrices(draft, true);
    else if (modifiers_opcode_is(&draft->modifiers, "wmma") &&
             arithmetic_fragment(draft->instruction, &fragment))
        lower_fragment(draft, &fragment);
    else
        return false;
    return true;
}
