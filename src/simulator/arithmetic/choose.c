/* Finds the form that an instruction has. */
#include "simulator/arithmetic/forms.h"
#include "simulator/arithmetic/matrix.h"
#include "simulator/ptx/modifiers.h"

#include <string.h>

static const Form *const families[] = {
    move_forms,       integer_forms,     float_forms, bit_forms,   comparison_forms,
    conversion_forms, approximate_forms, half_forms,  carry_forms, video_forms,
};

/* Any other modifier only selects a form. */
static const struct {
    const char *modifier;
    uint32_t options;
} meanings[] = {
    {"rz", ROUND_TO_ZERO},
    {"rm", ROUND_DOWN},
    {"rp", ROUND_UP},

    {"rni", TO_INTEGER | ROUND_NEAREST},
    {"rzi", TO_INTEGER | ROUND_TO_ZERO},
    {"rmi", TO_INTEGER | ROUND_DOWN},
    {"rpi", TO_INTEGER | ROUND_UP},
    {"ftz", FLUSH},
    {"sat", SATURATE},
    {"relu", RELU},
    {"and", THEN_AND},
    {"or", THEN_OR},
    {"xor", THEN_XOR},
    {"add", THEN_ADD},
    {"eq", IF_EQUAL},
    {"ne", IF_LESS | IF_GREATER},
    {"lt", IF_LESS},
    {"le", IF_LESS | IF_EQUAL},
    {"gt", IF_GREATER},
    {"ge", IF_GREATER | IF_EQUAL},
    {"lo", IF_LESS},
    {"ls", IF_LESS | IF_EQUAL},
    {"hi", IF_GREATER},
    {"hs", IF_GREATER | IF_EQUAL},
    {"equ", IF_UNORDERED | IF_EQUAL},
    {"neu", IF_UNORDERED | IF_LESS | IF_GREATER},
    {"ltu", IF_UNORDERED | IF_LESS},
    {"leu", IF_UNORDERED | IF_LESS | IF_EQUAL},
    {"gtu", IF_UNORDERED | IF_GREATER},
    {"geu", IF_UNORDERED | IF_GREATER | IF_EQUAL},
    {"num", IF_LESS | IF_EQUAL | IF_GREATER},
    {"nan", IF_UNORDERED},
    {"NaN", KEEP_NAN},
    {"xorsign", XOR_SIGN},
    {"satfinite", STAY_FINITE},
    {"clamp", CLAMP},
    {"shiftamt", SHIFT_AMOUNT},
};

/* What a form is compared with. */
typedef struct {
    Modifiers modifiers; /* with the types taken */
    PtxType types[MAX_FORM_TYPES];
    unsigned result_count, operand_count;
} Wanted;

static Wanted wanted_by(const PtxInstruction *instruction)
{
    Wanted wanted = {.modifiers = modifiers_of(instruction->name)};
    for (int i = 0; i < MAX_FORM_TYPES; i++)
        wanted.types[i] = modifiers_take_type(&wanted.modifiers);
    for (uint32_t i = 0; i < instruction->operand_count; i++) {
        const PtxOperand *operand = &instruction->operands[i];
        const unsigned count = operand->kind == PTX_LIST ? operand->count : 1;
        *(i == 0 ? &wanted.result_count : &wanted.operand_count) += count;
    }
    return wanted;
}

static bool opcode_fits(const char *name, const Modifiers *modifiers)
{
    const size_t length = modifiers->opcode.length;
    return name[0] == modifiers->opcode.text[0] &&
           strncmp(name, modifiers->opcode.text, length) == 0 &&
           (name[length] == '.' || name[length] == '\0');
}

static bool types_fit(const Form *form, const Wanted *wanted)
{
    for (int i = 0; i < MAX_FORM_TYPES; i++)
        if (!is_among(wanted->types[i], form->types[i] ? form->types[i] : 1 << PTX_NO_TYPE))
            return false;
    return true;
}

static bool modifiers_fit(const char *name, Modifiers modifiers)
{
    for (const char *part = strchr(name, '.'); part; part = strchr(part + 1, '.')) {
        char choices[128] = "";
        const size_t length = strcspn(part + 1, ".?");
        memcpy(choices, part + 1, MIN(length, sizeof choices - 1));
        for (char *bar = choices; (bar = strchr(bar, '|'));)
            *bar = ' ';
        if (modifiers_take_one_of(&modifiers, choices) < 0 && part[1 + length] != '?')
            return false;
    }
    return modifiers.left == 0;
}

/* The carry flag is not written among an instruction's operands. */
static bool counts_fit(const char *signature, const Wanted *wanted)
{
    const char *operands = strchr(signature, '=') + 1;
    return strcspn(signature, "c=") == wanted->result_count &&
           strcspn(operands, "c") == wanted->operand_count;
}

static const Form *find_form(const Wanted *wanted)
{
    for (size_t i = 0; i < COUNT_OF(families); i++)
        for (const Form *form = families[i]; form->name; form++)
            if (opcode_fits(form->name, &wanted->modifiers) && types_fit(form, wanted) &&
                counts_fit(form->signature, wanted) && modifiers_fit(form->name, wanted->modifiers))
                return form;
    return NULL;
}

static uint32_t options_of(Wanted wanted)
{
    uint32_t options = 0;
    for (int i = 0; i < MAX_FORM_TYPES; i++)
        options |= (uint32_t)wanted.types[i] << (i * TYPE_BITS);
    for (size_t i = 0; i < COUNT_OF(meanings) && wanted.modifiers.left; i++)
        if (modifiers_take(&wanted.modifiers, meanings[i].modifier))
            options |= meanings[i].options;
    return options;
}

static PtxType type_of_slot(char letter, const PtxType *types)
{
    switch (letter) {
    case 'w':
        return (PtxType)(types[0] + 1);
    case 'p':
        return PTX_PRED;
    case 'c':
        return PTX_U32;
    case 'b':
        return PTX_B8;
    case 'h':
        return PTX_B16;
    case 'r':
        return PTX_B32;
    case 'd':
        return PTX_B64;
    default:
        return types[letter - '0'];
    }
}

bool arithmetic_choose(const PtxInstruction *instruction, Arithmetic *chosen)
{
    const Wanted wanted = wanted_by(instruction);
    const Form *form = find_form(&wanted);
    if (!form)
        return matrix_choose(instruction, chosen) && chosen->result_count == wanted.result_count &&
               chosen->slot_count == wanted.result_count + wanted.operand_count;
    *chosen = (Arithmetic){
        .compute = form->variants[vector_level()],
        .options = options_of(wanted),
        .result_count = (uint8_t)strcspn(form->signature, "="),
        .writes_carry = strstr(form->signature, "c=") != NULL,
        .reads_carry = form->signature[strlen(form->signature) - 1] == 'c',
    };
    for (const char *letter = form->signature; *letter; letter++)
        if (*letter != '=')
            chosen->types[chosen->slot_count++] = type_of_slot(*letter, wanted.types);
    return true;
}
