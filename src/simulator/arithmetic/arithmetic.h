/* The instructions that only compute registers from registers. */
#pragma once

#include "simulator/arithmetic/lanes.h"
#include "simulator/ptx/ptx.h"

enum { MAX_SLOTS = 40 };

/*
 * Computes all 32 lanes, whatever they hold, and never traps. The caller discards the results of
 * the lanes that are not active. `slots` has the operands in the instruction's order, results
 * first, with each list flattened. Any result may share its slot with any operand of its width.
 */
typedef void (*Compute)(char *registers, const uint32_t *slots, uint32_t options);

typedef struct {
    Compute compute;
    uint32_t options;
    uint8_t result_count, slot_count;
    /*
     * The type of each slot. The caller converts a literal to it, negates a `!p`, gives a sink a
     * slot, and widens or narrows a register whose lanes have the other width, as cvt allows.
     */
    PtxType types[MAX_SLOTS];
    /* The carry flag follows the results if it is written, and comes last if it is read. */
    bool writes_carry, reads_carry; /* it has the type PTX_U32, and is in the counts */
    bool needs_whole_warp;          /* as mma does, whose lanes read each other's operands */
} Arithmetic;

/* False if the instruction is not arithmetic, or not supported. `mov` is here in all its forms. */
bool arithmetic_choose(const PtxInstruction *instruction, Arithmetic *chosen);

/* What `atom` and `red` store, from the old value and their operands. `c` is for cas alone. */
typedef uint64_t (*Combine)(uint64_t old, uint64_t b, uint64_t c);

/* `operation` is "add", "cas" or the like. NULL if it is not supported for the type. */
Combine arithmetic_atomic(const char *operation, PtxType type, PtxSpace space);

/* How wmma.load and wmma.store spread a matrix in memory over the registers of a warp. */
typedef struct {
    uint8_t register_count, elements_per_register, element_size;
    uint8_t default_stride; /* in elements */
    /* Each element is at (line * stride + position) elements from the matrix's address. */
    struct {
        uint8_t line, position;
    } elements[8][4][LANES]; /* by register, element from the low bits, and lane */
    PtxSpace space;
    bool is_store;
} Fragment;

/* False if the instruction is not a supported wmma.load or wmma.store. */
bool arithmetic_fragment(const PtxInstruction *instruction, Fragment *fragment);
