#include "simulator/ptx/modifiers.h"

#include <string.h>

/* What does not fit stays in the last part, dots and all, so nothing can take it. */
Modifiers modifiers_of(const char *instruction_name)
{
    Modifiers modifiers = {.opcode = {instruction_name, strcspn(instruction_name, ".")}};
    const char *next = instruction_name + modifiers.opcode.length;
    while (*next++ == '.') {
        size_t length = modifiers.count == MAX_MODIFIERS - 1 ? strlen(next) : strcspn(next, ".");
        modifiers.parts[modifiers.count].text = next;
        modifiers.parts[modifiers.count].length = length;
        modifiers.left |= 1U << modifiers.count++;
        next += length;
    }
    return modifiers;
}

static bool is_same(const char *text, size_t length, const char *other, size_t other_length)
{
    return length == other_length && memcmp(text, other, length) == 0;
}

bool modifiers_opcode_is(const Modifiers *modifiers, const char *opcode)
{
    return is_same(modifiers->opcode.text, modifiers->opcode.length, opcode, strlen(opcode));
}

bool modifiers_take(Modifiers *modifiers, const char *part)
{
    return modifiers_take_one_of(modifiers, part) >= 0;
}

static int position_among(const char *choices, const char *text, size_t length)
{
    for (int position = 0; *choices != '\0'; position++) {
        size_t choice_length = strcspn(choices, " ");
        if (is_same(text, length, choices, choice_length))
            return position;
        choices += choice_length;
        choices += *choices == ' ';
    }
    return -1;
}

int modifiers_take_one_of(Modifiers *modifiers, const char *choices)
{
    for (uint32_t left = modifiers->left; left != 0; left &= left - 1) {
        int i = __builtin_ctz(left);
        int position =
            position_among(choices, modifiers->parts[i].text, modifiers->parts[i].length);
        if (position >= 0) {
            modifiers->left &= ~(1U << i);
            return position;
        }
    }
    return -1;
}

PtxType modifiers_take_type(Modifiers *modifiers)
{
    for (uint32_t left = modifiers->left; left != 0; left &= left - 1) {
        int i = __builtin_ctz(left);
        PtxType type = ptx_type_named(modifiers->parts[i].text, modifiers->parts[i].length);
        if (type != PTX_NO_TYPE) {
            modifiers->left &= ~(1U << i);
            return type;
        }
    }
    return PTX_NO_TYPE;
}
