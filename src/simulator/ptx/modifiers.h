/*
 * Reads the parts of an instruction's name. Each part is taken once, and an instruction with a
 * part left over is refused, so that no modifier is ever ignored.
 */
#pragma once

#include "simulator/ptx/ptx.h"

enum { MAX_MODIFIERS = 16 };

typedef struct {
    struct {
        const char *text;
        size_t length;
    } opcode, parts[MAX_MODIFIERS];
    unsigned count;
    uint32_t left; /* a bit for each part not yet taken */
} Modifiers;

Modifiers modifiers_of(const char *instruction_name);
bool modifiers_opcode_is(const Modifiers *modifiers, const char *opcode);
bool modifiers_take(Modifiers *modifiers, const char *part);
/* Takes the first part that is among the space-separated `choices`. Returns which, or -1. */
int modifiers_take_one_of(Modifiers *modifiers, const char *choices);
/* Takes the first type that is left, or returns PTX_NO_TYPE. */
PtxType modifiers_take_type(Modifiers *modifiers);
