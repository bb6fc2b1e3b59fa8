/*
 * What the tables of instructions are made of. Each family has a file, with a line of code for each
 * operation and then a table of the "forms" in which PTX writes them. The first form that fits
 * wins.
 */
#pragma once

#include "simulator/arithmetic/arithmetic.h"

enum { MAX_FORM_TYPES = 3 };

typedef struct {
    /* Without its types. In "mul.lo|hi.sat?", one of lo and hi is needed and sat is optional. */
    const char *name;
    /* For each type in the instruction's name, in order, the set of those allowed. */
    uint32_t types[MAX_FORM_TYPES];
    /*
     * A character for each result, then "=", and one for each operand. 0, 1 and 2 are the types in
     * the name, and w is twice as wide as type 0. p is a predicate and c the carry flag. b, h, r
     * and d have 8, 16, 32 and 64 bits.
     */
    const char *signature;
    const Compute *variants; /* one for each VectorLevel */
} Form;

/* Each ends with a form that has no name. */
extern const Form integer_forms[], carry_forms[], bit_forms[], move_forms[], comparison_forms[],
    float_forms[], approximate_forms[], half_forms[], conversion_forms[], video_forms[];

enum {
    PRED = 1 << PTX_PRED,
    B16 = 1 << PTX_B16,
    B32 = 1 << PTX_B32,
    B64 = 1 << PTX_B64,
    U8 = 1 << PTX_U8,
    U16 = 1 << PTX_U16,
    U32 = 1 << PTX_U32,
    U64 = 1 << PTX_U64,
    S8 = 1 << PTX_S8,
    S16 = 1 << PTX_S16,
    S32 = 1 << PTX_S32,
    S64 = 1 << PTX_S64,
    F16 = 1 << PTX_F16,
    F16X2 = 1 << PTX_F16X2,
    BF16 = 1 << PTX_BF16,
    BF16X2 = 1 << PTX_BF16X2,
    TF32 = 1 << PTX_TF32,
    F32 = 1 << PTX_F32,
    F64 = 1 << PTX_F64,
    INT8 = U8 | S8,
    INT16 = U16 | S16,
    INT32 = U32 | S32,
    INT64 = U64 | S64,
    ANY16 = B16 | INT16,
    ANY32 = B32 | INT32 | F32,
    ANY64 = B64 | INT64 | F64,
};

#define ROUNDED ".rn|rz|rm|rp"

/* A function gets the instruction's types and modifiers in `options`, as these bits. */
enum {
    TYPE_BITS = 5, /* for each of the types, from bit 0 */

    ROUND_NEAREST = 0 << 15,
    ROUND_TO_ZERO = 1 << 15,
    ROUND_DOWN = 2 << 15,
    ROUND_UP = 3 << 15,
    ROUNDING = 3 << 15,
    TO_INTEGER = 1 << 18,

    FLUSH = 1 << 19, /* subnormal numbers to zero */
    SATURATE = 1 << 20,
    RELU = 1 << 21,

    /* What is done with the last operand. */
    THEN_AND = 1 << 22,
    THEN_OR = 2 << 22,
    THEN_XOR = 3 << 22,
    THEN_ADD = 4 << 22,
    THEN = 7 << 22,

    /* The bits from here on mean different things to different instructions. */
    MODE_SHIFT = 25,

    IF_LESS = 1 << MODE_SHIFT,
    IF_EQUAL = 2 << MODE_SHIFT,
    IF_GREATER = 4 << MODE_SHIFT,
    IF_UNORDERED = 8 << MODE_SHIFT,

    KEEP_NAN = 1 << MODE_SHIFT,
    XOR_SIGN = 2 << MODE_SHIFT,

    STAY_FINITE = 1 << MODE_SHIFT,
    CLAMP = 1 << MODE_SHIFT,
    SHIFT_AMOUNT = 1 << MODE_SHIFT,
};

ALWAYS_INLINE PtxType type_in(uint32_t options, int index)
{
    return (PtxType)(options >> (index * TYPE_BITS) & ((1 << TYPE_BITS) - 1));
}

ALWAYS_INLINE bool is_among(PtxType type, uint32_t set)
{
    return set >> type & 1;
}

/* The types of values, by their names in PTX, and of the lanes that hold them. */
typedef uint8_t u8;
typedef int8_t s8;
typedef uint16_t u16;
typedef int16_t s16;
typedef uint32_t u32, u32_lane, u16_lane, s16_lane, u8_lane, s8_lane;
typedef int32_t s32, s32_lane;
typedef uint64_t u64, u64_lane;
typedef int64_t s64, s64_lane;
typedef float f32, f32_lane;
typedef double f64, f64_lane;
typedef unsigned __int128 u128;
typedef __int128 s128;

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* All ones or all zeros, as a predicate is. */
ALWAYS_INLINE u32 mask_if(bool condition)
{
    return condition ? UINT32_MAX : 0;
}

ALWAYS_INLINE u32 blend(u32 mask, u32 if_set, u32 if_clear)
{
    return (if_set & mask) | (if_clear & ~mask);
}

/* The value of the low `width` bits, where that is 1 to 64. */
ALWAYS_INLINE s64 extended(u64 bits, unsigned width, bool is_signed)
{
    const unsigned unused = (64 - width) & 63;
    return is_signed ? (s64)(bits << unused) >> unused : (s64)(bits << unused >> unused);
}

/* The nearest value that `width` bits can hold. */
ALWAYS_INLINE s128 clamped(s128 value, unsigned width, bool is_signed)
{
    const s128 most = ((s128)1 << ((width - is_signed) & 127)) - 1;
    const s128 least = is_signed ? -most - 1 : 0;
    return MAX(least, MIN(value, most));
}

/* These are for the rare operations that learn their types only as they run. */
ALWAYS_INLINE u64 read_lane(const char *slot, unsigned size, int lane)
{
    return size == 8 ? ((const u64 *)slot)[lane] : ((const u32 *)slot)[lane];
}

ALWAYS_INLINE void write_lane(char *slot, unsigned size, int lane, u64 value)
{
    if (size == 8)
        ((u64 *)slot)[lane] = value;
    else
        ((u32 *)slot)[lane] = (u32)value;
}

/*
 * These define an operation from its body, which sees the parameters of a Compute. FAST compiles it
 * for each VectorLevel, and RARE only once. SHARED is FAST for an operation that other files use.
 */
#define PARAMETERS                                                                                 \
    (char *registers, const uint32_t *slots, __attribute__((unused)) uint32_t options)
#define RARE(name, ...)                                                                            \
    static void name##_lanes PARAMETERS __VA_ARGS__ static const Compute name[] = {                \
        name##_lanes, name##_lanes, name##_lanes};
#define WITH_VARIANTS(linkage, name, ...)                                                          \
    ALWAYS_INLINE void name##_lanes PARAMETERS __VA_ARGS__ VECTORISED(void, name, PARAMETERS, {    \
        name##_lanes(registers, slots, options);                                                   \
    }) linkage const Compute name[] = VARIANTS(name);
#define FAST(name, ...) WITH_VARIANTS(static, name, __VA_ARGS__)
#define SHARED(name, ...) WITH_VARIANTS(, name, __VA_ARGS__)

/* These are bodies that give each lane an expression of its operands, which are a, b, c and d. */
#define OF1(Result, A, expression) LANEWISE(Result, expression, FIND(a, 1), READ(A, a))
#define OF2(Result, A, B, expression)                                                              \
    LANEWISE(Result, expression, FIND(a, 1) FIND(b, 2), READ(A, a) READ(B, b))
#define OF3(Result, A, B, C, expression)                                                           \
    LANEWISE(Result, expression, FIND(a, 1) FIND(b, 2) FIND(c, 3), READ(A, a) READ(B, b) READ(C, c))
#define OF4(Result, A, B, C, D, expression)                                                        \
    LANEWISE(Result, expression, FIND(a, 1) FIND(b, 2) FIND(c, 3) FIND(d, 4),                      \
             READ(A, a) READ(B, b) READ(C, c) READ(D, d))

/* The lanes are alike, and each multiplies the paths that the analyser has to follow. */
#if defined(__clang_analyzer__)
#define EVERY_LANE const int lane = 0;
#else
#define EVERY_LANE EACH_LANE(lane)
#endif
#define FIND(operand, index) const char *operand##_slot = registers + slots[index];
#define READ(Type, operand) const Type operand = (Type)((const Type##_lane *)operand##_slot)[lane];
#define LANEWISE(Result, expression, find, read)                                                   \
    {                                                                                              \
        Result##_lane *results = (Result##_lane *)(registers + slots[0]);                          \
        find EVERY_LANE                                                                            \
        {                                                                                          \
            read results[lane] = (Result##_lane)(expression);                                      \
        }                                                                                          \
    }
