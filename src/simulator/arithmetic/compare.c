/* Comparisons, and tests of a float's class. */
#include "simulator/arithmetic/floats.h"

#define EQUALITY(Type)                                                                             \
    FAST(equal_##Type, OF2(u32, Type, Type, mask_if(a == b)))                                      \
    FAST(unequal_##Type, OF2(u32, Type, Type, mask_if(a != b)))
#define ORDER(Type)                                                                                \
    FAST(less_##Type, OF2(u32, Type, Type, mask_if(a < b)))                                        \
    FAST(at_most_##Type, OF2(u32, Type, Type, mask_if(a <= b)))                                    \
    FAST(greater_##Type, OF2(u32, Type, Type, mask_if(a > b)))                                     \
    FAST(at_least_##Type, OF2(u32, Type, Type, mask_if(a >= b)))

#define OR_UNORDERED(Type)                                                                         \
    FAST(not_less_##Type, OF2(u32, Type, Type, ~mask_if(a < b)))                                   \
    FAST(not_at_most_##Type, OF2(u32, Type, Type, ~mask_if(a <= b)))                               \
    FAST(not_greater_##Type, OF2(u32, Type, Type, ~mask_if(a > b)))                                \
    FAST(not_at_least_##Type, OF2(u32, Type, Type, ~mask_if(a >= b)))

EQUALITY(u32)
EQUALITY(u64)
EQUALITY(f32)
EQUALITY(f64)
ORDER(u32)
ORDER(s32)
ORDER(u64)
ORDER(s64)
ORDER(f32)
ORDER(f64)
OR_UNORDERED(f32)
OR_UNORDERED(f64)

/* The options name the outcomes for which a comparison holds. */
#define OUTCOME(a, b)                                                                              \
    (((a) < (b) ? IF_LESS : 0) | ((a) == (b) ? IF_EQUAL : 0) | ((a) > (b) ? IF_GREATER : 0))

ALWAYS_INLINE u32 holds(uint32_t options, u32 outcome)
{
    return mask_if(options & (outcome ? outcome : IF_UNORDERED));
}

FAST(compare_u16, OF2(u32, u16, u16, holds(options, OUTCOME(a, b))))
FAST(compare_s16, OF2(u32, s16, s16, holds(options, OUTCOME(a, b))))
FAST(compare_f16, OF2(u32, u32, u32, holds(options, OUTCOME(from_f16(a), from_f16(b)))))
FAST(compare_bf16, OF2(u32, u32, u32, holds(options, OUTCOME(from_bf16(a), from_bf16(b)))))
FAST(compare_f32, OF2(u32, f32, f32, holds(options, OUTCOME(a, b))))
FAST(compare_f32_flushed,
     OF2(u32, f32, f32, holds(options, OUTCOME(flushed_if(FLUSH, a), flushed_if(FLUSH, b)))))
FAST(compare_f64, OF2(u32, f64, f64, holds(options, OUTCOME(a, b))))

static f64 float_value(u64 bits, PtxType type, uint32_t options)
{
    if (is_among(type, F16 | F16X2))
        return from_f16(flushed_f16_if(options, (u32)bits));
    if (is_among(type, BF16 | BF16X2))
        return from_bf16((u32)bits);
    return type == PTX_F32 ? flushed_if(options, as_f32((u32)bits)) : as_f64(bits);
}

static u32 outcome_of(u64 a, u64 b, PtxType type, uint32_t options)
{
    if (ptx_type_is_float(type)) {
        const f64 x = float_value(a, type, options), y = float_value(b, type, options);
        return OUTCOME(x, y);
    }
    /* Moved to the top, with any sign reversed, they compare as unsigned values. */
    const unsigned unused = 64 - 8 * ptx_type_size(type);
    const u64 sign = ptx_type_is_signed(type) ? SIGN_64 : 0;
    return OUTCOME(a << unused ^ sign, b << unused ^ sign);
}

static u32 combined(u32 predicate, u32 other, uint32_t options)
{
    switch (options & THEN) {
    case THEN_AND:
        return predicate & other;
    case THEN_OR:
        return predicate | other;
    default:
        return predicate ^ other;
    }
}

/* For a pair of halves there is a predicate for each. Otherwise the second is for the opposite. */
typedef struct {
    u32 first, second;
} Predicates;

static Predicates compare_lane(const char *registers, const uint32_t *operands, PtxType type,
                               uint32_t options, int lane)
{
    const u64 a = read_lane(registers + operands[0], ptx_type_size(type), lane);
    const u64 b = read_lane(registers + operands[1], ptx_type_size(type), lane);
    const u32 other = options & THEN ? (u32)read_lane(registers + operands[2], 4, lane) : 0;
    const u32 first = holds(options, outcome_of(a, b, type, options));
    const u32 second = is_among(type, F16X2 | BF16X2)
                           ? holds(options, outcome_of(a >> 16, b >> 16, type, options))
                           : ~first;
    return (Predicates){combined(first, other, options), combined(second, other, options)};
}

static void set_predicates(char *registers, const uint32_t *slots, uint32_t options, int count)
{
    for (int lane = 0; lane < LANES; lane++) {
        const Predicates both =
            compare_lane(registers, slots + count, type_in(options, 0), options, lane);
        write_lane(registers + slots[count - 1], 4, lane, both.second);
        write_lane(registers + slots[0], 4, lane, both.first);
    }
}

RARE(set_one, { set_predicates(registers, slots, options, 1); })
RARE(set_two, { set_predicates(registers, slots, options, 2); })

/* 1.0 or all ones. */
static u32 true_as(PtxType type)
{
    if (is_among(type, F16 | F16X2))
        return to_f16(1) * 0x10001;
    if (is_among(type, BF16 | BF16X2))
        return to_bf16(1) * 0x10001;
    return type == PTX_F32 ? bits_of_f32(1) : UINT32_MAX;
}

RARE(set_value, {
    const PtxType type = type_in(options, 1);
    const u32 from_second = is_among(type, F16X2 | BF16X2) ? 0xffff0000 : 0;
    const u32 truth = true_as(type_in(options, 0));
    for (int lane = 0; lane < LANES; lane++) {
        const Predicates both = compare_lane(registers, slots + 1, type, options, lane);
        write_lane(registers + slots[0], 4, lane,
                   truth & blend(from_second, both.second, both.first));
    }
})

#define CLASS(name, test)                                                                          \
    RARE(name##_f32, OF1(u32, f32, mask_if(test)))                                                 \
    RARE(name##_f64, OF1(u32, f64, mask_if(test)))

CLASS(is_finite, isfinite(a))
CLASS(is_infinite, isinf(a))
CLASS(is_number, !isnan(a))
CLASS(is_nan, isnan(a))
CLASS(is_normal, isnormal(a) || a == 0)
CLASS(is_subnormal, fpclassify(a) == FP_SUBNORMAL)

#define SIGNED ".eq|ne|lt|le|gt|ge"
#define UNSIGNED SIGNED "|lo|ls|hi|hs"
#define FLOATING SIGNED "|equ|neu|ltu|leu|gtu|geu|num|nan"

/* clang-format off */
#define EQUALITY_FORMS(types, Type, unequal)                                                       \
    {"setp.eq", {types}, "p=00", equal_##Type},                                                    \
    {"setp." unequal, {types}, "p=00", unequal_##Type}
#define ORDER_FORMS(types, Type)                                                                   \
    {"setp.lt", {types}, "p=00", less_##Type},                                                     \
    {"setp.le", {types}, "p=00", at_most_##Type},                                                  \
    {"setp.gt", {types}, "p=00", greater_##Type},                                                  \
    {"setp.ge", {types}, "p=00", at_least_##Type}
#define OR_UNORDERED_FORMS(types, Type)                                                            \
    {"setp.geu", {types}, "p=00", not_less_##Type},                                                \
    {"setp.gtu", {types}, "p=00", not_at_most_##Type},                                             \
    {"setp.leu", {types}, "p=00", not_greater_##Type},                                             \
    {"setp.ltu", {types}, "p=00", not_at_least_##Type}
#define AND_COMBINED(name, signature, operation, ...)                                              \
    {name, {__VA_ARGS__}, signature, operation},                                                   \
    {name ".and|or|xor", {__VA_ARGS__}, signature "p", operation}
/* The type that is compared comes last, after any that are given here. */
#define FOR_EACH_TYPE(opcode, signature, operation, ...)                                           \
    AND_COMBINED(opcode ".eq|ne", signature, operation, __VA_ARGS__ B16 | B32 | B64),              \
    AND_COMBINED(opcode UNSIGNED, signature, operation, __VA_ARGS__ U16 | U32 | U64),              \
    AND_COMBINED(opcode SIGNED, signature, operation, __VA_ARGS__ S16 | S32 | S64),                \
    AND_COMBINED(opcode FLOATING ".ftz?", signature, operation, __VA_ARGS__ F32),                  \
    AND_COMBINED(opcode FLOATING, signature, operation, __VA_ARGS__ F64)
#define FOR_BOTH_FLOATS(name, operation)                                                           \
    {name, {F32}, "p=0", operation##_f32}, {name, {F64}, "p=0", operation##_f64}
/* clang-format on */

const Form comparison_forms[] = {
    EQUALITY_FORMS(B32 | INT32, u32, "ne"),
    EQUALITY_FORMS(B64 | INT64, u64, "ne"),
    EQUALITY_FORMS(F32, f32, "neu"),
    EQUALITY_FORMS(F64, f64, "neu"),
    ORDER_FORMS(S32, s32),
    ORDER_FORMS(U32, u32),
    ORDER_FORMS(S64, s64),
    ORDER_FORMS(U64, u64),
    ORDER_FORMS(F32, f32),
    ORDER_FORMS(F64, f64),
    OR_UNORDERED_FORMS(F32, f32),
    OR_UNORDERED_FORMS(F64, f64),
    {"setp" UNSIGNED, {B16 | U16}, "p=00", compare_u16},
    {"setp" SIGNED, {S16}, "p=00", compare_s16},
    {"setp" FLOATING, {F16}, "p=00", compare_f16},
    {"setp" FLOATING, {BF16}, "p=00", compare_bf16},
    {"setp" FLOATING, {F32}, "p=00", compare_f32},
    {"setp" FLOATING ".ftz", {F32}, "p=00", compare_f32_flushed},
    {"setp" FLOATING, {F64}, "p=00", compare_f64},

    FOR_EACH_TYPE("setp", "p=00", set_one, ),
    FOR_EACH_TYPE("setp", "pp=00", set_two, ),
    AND_COMBINED("setp" FLOATING ".ftz?", "p=00", set_one, F16),
    AND_COMBINED("setp" FLOATING ".ftz?", "pp=00", set_two, F16X2),
    AND_COMBINED("setp" FLOATING, "p=00", set_one, BF16),
    AND_COMBINED("setp" FLOATING, "pp=00", set_two, BF16X2),

    FOR_EACH_TYPE("set", "0=11", set_value, INT32 | F32 | F16 | BF16, ),
    AND_COMBINED("set" FLOATING ".ftz?", "0=11", set_value, INT16 | INT32 | F16, F16),
    AND_COMBINED("set" FLOATING ".ftz?", "0=11", set_value, INT32 | F16X2, F16X2),
    AND_COMBINED("set" FLOATING, "0=11", set_value, BF16, F16),
    AND_COMBINED("set" FLOATING, "0=11", set_value, INT16 | INT32 | BF16, BF16),
    AND_COMBINED("set" FLOATING, "0=11", set_value, INT32 | BF16X2, BF16X2),

    FOR_BOTH_FLOATS("testp.finite", is_finite),
    FOR_BOTH_FLOATS("testp.infinite", is_infinite),
    FOR_BOTH_FLOATS("testp.number", is_number),
    FOR_BOTH_FLOATS("testp.notanumber", is_nan),
    FOR_BOTH_FLOATS("testp.normal", is_normal),
    FOR_BOTH_FLOATS("testp.subnormal", is_subnormal),
    {0},
};
