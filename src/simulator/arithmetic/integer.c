/* Integer arithmetic. Where only a result's low bits count, 16-bit types use the 32-bit code. */
#include "simulator/arithmetic/forms.h"

FAST(add_32, OF2(u32, u32, u32, a + b))
FAST(add_64, OF2(u64, u64, u64, a + b))
FAST(subtract_32, OF2(u32, u32, u32, a - b))
FAST(subtract_64, OF2(u64, u64, u64, a - b))
RARE(add_saturating, OF2(u32, s32, s32, clamped((s64)a + b, 32, true)))
RARE(subtract_saturating, OF2(u32, s32, s32, clamped((s64)a - b, 32, true)))
FAST(negate_32, OF1(u32, u32, -a))
FAST(negate_64, OF1(u64, u64, -a))
RARE(absolute_16, OF1(u32, s16, a < 0 ? -a : a))
FAST(absolute_32, OF1(u32, s32, a < 0 ? -(u32)a : (u32)a))
RARE(absolute_64, OF1(u64, s64, a < 0 ? -(u64)a : (u64)a))

FAST(multiply_32, OF2(u32, u32, u32, (a * b)))
FAST(multiply_64, OF2(u64, u64, u64, (a * b)))
FAST(multiply_add_32, OF3(u32, u32, u32, u32, (a * b) + c))
FAST(multiply_add_64, OF3(u64, u64, u64, u64, (a * b) + c))

/* A `Wide` holds the whole product of two values of `Type`. The sums wrap, as `Bits`. */
#define HIGH_PRODUCTS(DEFINE, Type, Wide, Bits)                                                    \
    DEFINE(multiply_high_##Type, OF2(Bits, Type, Type, ((Wide)a * b) >> 8 * sizeof a))             \
    RARE(multiply_add_high_##Type,                                                                 \
         OF3(Bits, Type, Type, Bits, (Bits)(((Wide)a * b) >> 8 * sizeof a) + c))
#define WIDE_PRODUCTS(Type, Wide, Bits)                                                            \
    FAST(multiply_wide_##Type, OF2(Bits, Type, Type, ((Wide)a * b)))                               \
    FAST(multiply_add_wide_##Type, OF3(Bits, Type, Type, Bits, (Bits)((Wide)a * b) + c))

HIGH_PRODUCTS(RARE, u16, u32, u32)
HIGH_PRODUCTS(RARE, s16, s32, u32)
HIGH_PRODUCTS(FAST, u32, u64, u32)
HIGH_PRODUCTS(FAST, s32, s64, u32)
HIGH_PRODUCTS(RARE, u64, u128, u64)
HIGH_PRODUCTS(RARE, s64, s128, u64)
WIDE_PRODUCTS(u16, u32, u32)
WIDE_PRODUCTS(s16, s32, u32)
WIDE_PRODUCTS(u32, u64, u64)
WIDE_PRODUCTS(s32, s64, u64)
RARE(multiply_add_high_saturating,
     OF3(u32, s32, s32, s32, clamped(((s64)a * b >> 32) + c, 32, true)))

ALWAYS_INLINE s64 product_24(u32 a, u32 b, uint32_t options)
{
    const bool is_signed = type_in(options, 0) == PTX_S32;
    return extended(a, 24, is_signed) * extended(b, 24, is_signed);
}

RARE(multiply_24, OF2(u32, u32, u32, product_24(a, b, options)))
RARE(multiply_24_high, OF2(u32, u32, u32, product_24(a, b, options) >> 16))
RARE(multiply_add_24, OF3(u32, u32, u32, u32, product_24(a, b, options) + c))
RARE(multiply_add_24_high, OF3(u32, u32, u32, u32, (product_24(a, b, options) >> 16) + c))
RARE(multiply_add_24_saturating,
     OF3(u32, u32, u32, s32, clamped((product_24(a, b, options) >> 16) + c, 32, true)))

/*
 * Processors have no vector instruction that divides integers. A quotient of doubles is close
 * enough to truncate to the right one. A GPU gives all ones for a division by zero, and for its
 * remainder.
 */
ALWAYS_INLINE u32 quotient_u32(u32 a, u32 b)
{
    /* Only signed integers convert quickly. With a divisor of 2 or more, the quotient fits one. */
    const f64 dividend = (s32)(a - 0x80000000) + 0x1p31;
    const f64 divisor = (s32)(MAX(b, 2) - 0x80000000) + 0x1p31;
    return blend(mask_if(b == 1), a, (s32)(dividend / divisor));
}

ALWAYS_INLINE u32 quotient_s32(s32 a, s32 b)
{
    const bool overflows = (a == INT32_MIN) & (b == -1);
    return (u32)(s32)((f64)a / (f64)(((b == 0) | overflows) ? 1 : b));
}

ALWAYS_INLINE u64 quotient_s64(s64 a, s64 b)
{
    return b == -1 ? -(u64)a : (u64)(a / b);
}

FAST(divide_u16, OF2(u32, u16, u16, quotient_s32(a, b) | mask_if(b == 0)))
FAST(divide_s16, OF2(u32, s16, s16, quotient_s32(a, b) | mask_if(b == 0)))
FAST(divide_u32, OF2(u32, u32, u32, quotient_u32(a, b) | mask_if(b == 0)))
FAST(divide_s32, OF2(u32, s32, s32, quotient_s32(a, b) | mask_if(b == 0)))
RARE(divide_u64, OF2(u64, u64, u64, b ? a / b : UINT64_MAX))
RARE(divide_s64, OF2(u64, s64, s64, b ? quotient_s64(a, b) : UINT64_MAX))
FAST(remainder_u16, OF2(u32, u16, u16, (a - quotient_s32(a, b) * b) | mask_if(b == 0)))
FAST(remainder_s16, OF2(u32, s16, s16, (a - quotient_s32(a, b) * b) | mask_if(b == 0)))
FAST(remainder_u32, OF2(u32, u32, u32, (a - quotient_u32(a, b) * b) | mask_if(b == 0)))
FAST(remainder_s32, OF2(u32, s32, s32, (a - quotient_s32(a, b) * b) | mask_if(b == 0)))
RARE(remainder_u64, OF2(u64, u64, u64, b ? a % b : UINT64_MAX))
RARE(remainder_s64, OF2(u64, s64, s64, b ? a - quotient_s64(a, b) * b : UINT64_MAX))

#define ORDERED(DEFINE, Type, Bits)                                                                \
    DEFINE(minimum_##Type, OF2(Bits, Type, Type, MIN(a, b)))                                       \
    DEFINE(maximum_##Type, OF2(Bits, Type, Type, MAX(a, b)))                                       \
    RARE(add_distance_##Type, OF3(Bits, Type, Type, Bits, c + (Bits)MAX(a, b) - (Bits)MIN(a, b)))

ORDERED(RARE, u16, u32)
ORDERED(RARE, s16, u32)
ORDERED(FAST, u32, u32)
ORDERED(FAST, s32, u32)
ORDERED(FAST, u64, u64)
ORDERED(FAST, s64, u64)

ALWAYS_INLINE s32 relu_if(uint32_t options, s32 value)
{
    return (options & RELU) && value < 0 ? 0 : value;
}

#define SUM(a, b) ((a) + (b))
#define ON_PAIRS(Half, operation)                                                                  \
    OF2(u32, u32, u32,                                                                             \
        (u16)relu_if(options, operation((Half)a, (Half)b)) |                                       \
            (u32)relu_if(options, operation((Half)(a >> 16), (Half)(b >> 16))) << 16)

RARE(minimum_relu, OF2(u32, s32, s32, relu_if(options, MIN(a, b))))
RARE(maximum_relu, OF2(u32, s32, s32, relu_if(options, MAX(a, b))))
RARE(add_pairs, ON_PAIRS(u16, SUM))
RARE(minimum_u16_pairs, ON_PAIRS(u16, MIN))
RARE(minimum_s16_pairs, ON_PAIRS(s16, MIN))
RARE(maximum_u16_pairs, ON_PAIRS(u16, MAX))
RARE(maximum_s16_pairs, ON_PAIRS(s16, MAX))

/* Multiplies each field of `a` by a byte of `b`. */
ALWAYS_INLINE u32 dot_product(u32 a, unsigned width, u32 b, uint32_t options)
{
    const u32 a_sign = type_in(options, 0) == PTX_S32 ? 1U << (width - 1) : 0;
    const u32 b_sign = type_in(options, 1) == PTX_S32 ? 0x80 : 0;
    u32 sum = 0;
    for (unsigned i = 0; i < 32 / width; i++) {
        const u32 x = a >> i * width & ((1U << width) - 1), y = b >> i * 8 & 0xff;
        sum += ((x ^ a_sign) - a_sign) * ((y ^ b_sign) - b_sign);
    }
    return sum;
}

FAST(dot_4, OF3(u32, u32, u32, u32, c + dot_product(a, 8, b, options)))
RARE(dot_2_low, OF3(u32, u32, u32, u32, c + dot_product(a, 16, b, options)))
RARE(dot_2_high, OF3(u32, u32, u32, u32, c + dot_product(a, 16, b >> 16, options)))

/* clang-format off */
#define FOR_EACH_TYPE(name, signature, operation)                                                  \
    {name, {U16}, signature, operation##_u16}, {name, {S16}, signature, operation##_s16},          \
    {name, {U32}, signature, operation##_u32}, {name, {S32}, signature, operation##_s32},          \
    {name, {U64}, signature, operation##_u64}, {name, {S64}, signature, operation##_s64}
/* clang-format on */

const Form integer_forms[] = {
    {"add", {INT16 | INT32}, "0=00", add_32},
    {"add", {INT64}, "0=00", add_64},
    {"add.sat", {S32}, "0=00", add_saturating},
    {"add.u16x2|s16x2", {0}, "r=rr", add_pairs},
    {"sub", {INT16 | INT32}, "0=00", subtract_32},
    {"sub", {INT64}, "0=00", subtract_64},
    {"sub.sat", {S32}, "0=00", subtract_saturating},
    {"neg", {S16 | S32}, "0=0", negate_32},
    {"neg", {S64}, "0=0", negate_64},
    {"abs", {S16}, "0=0", absolute_16},
    {"abs", {S32}, "0=0", absolute_32},
    {"abs", {S64}, "0=0", absolute_64},
    {"mul.lo", {INT16 | INT32}, "0=00", multiply_32},
    {"mul.lo", {INT64}, "0=00", multiply_64},
    {"mul.wide", {U16}, "w=00", multiply_wide_u16},
    {"mul.wide", {S16}, "w=00", multiply_wide_s16},
    {"mul.wide", {U32}, "w=00", multiply_wide_u32},
    {"mul.wide", {S32}, "w=00", multiply_wide_s32},
    FOR_EACH_TYPE("mul.hi", "0=00", multiply_high),
    {"mad.lo", {INT16 | INT32}, "0=000", multiply_add_32},
    {"mad.lo", {INT64}, "0=000", multiply_add_64},
    {"mad.wide", {U16}, "w=00w", multiply_add_wide_u16},
    {"mad.wide", {S16}, "w=00w", multiply_add_wide_s16},
    {"mad.wide", {U32}, "w=00w", multiply_add_wide_u32},
    {"mad.wide", {S32}, "w=00w", multiply_add_wide_s32},
    FOR_EACH_TYPE("mad.hi", "0=000", multiply_add_high),
    {"mad.hi.sat", {S32}, "0=000", multiply_add_high_saturating},
    {"mul24.lo", {INT32}, "0=00", multiply_24},
    {"mul24.hi", {INT32}, "0=00", multiply_24_high},
    {"mad24.lo", {INT32}, "0=000", multiply_add_24},
    {"mad24.hi", {INT32}, "0=000", multiply_add_24_high},
    {"mad24.hi.sat", {S32}, "0=000", multiply_add_24_saturating},
    FOR_EACH_TYPE("div", "0=00", divide),
    FOR_EACH_TYPE("rem", "0=00", remainder),
    FOR_EACH_TYPE("min", "0=00", minimum),
    FOR_EACH_TYPE("max", "0=00", maximum),
    FOR_EACH_TYPE("sad", "0=000", add_distance),
    {"min.relu", {S32}, "0=00", minimum_relu},
    {"max.relu", {S32}, "0=00", maximum_relu},
    {"min.u16x2", {0}, "r=rr", minimum_u16_pairs},
    {"max.u16x2", {0}, "r=rr", maximum_u16_pairs},
    {"min.s16x2.relu?", {0}, "r=rr", minimum_s16_pairs},
    {"max.s16x2.relu?", {0}, "r=rr", maximum_s16_pairs},
    {"dp4a", {INT32, INT32}, "r=01r", dot_4},
    {"dp2a.lo", {INT32, INT32}, "r=01r", dot_2_low},
    {"dp2a.hi", {INT32, INT32}, "r=01r", dot_2_high},
    {0},
};
