/*
 * Arithmetic on halves and bfloat16s, alone or in pairs. It is done on floats, which have so many
 * more bits that rounding a sum or a product twice gives the same as rounding it once.
 */
#include "simulator/arithmetic/floats.h"

enum { MAX_OPERANDS = 3 };

ALWAYS_INLINE bool is_bfloat(uint32_t options)
{
    return is_among(type_in(options, 0), BF16 | BF16X2);
}

/* From this limit up, a value that is rounded to 11 bits is a normal half. */
ALWAYS_INLINE f32 underflowed_f16_if(uint32_t options, f32 value)
{
    const u32 is_tiny = mask_if(fabsf(value) < 0x1p-14F - 0x1p-26F);
    return as_f32(bits_of_f32(value) & ~(mask_if(options & FLUSH) & is_tiny & ~SIGN_32));
}

ALWAYS_INLINE f32 rectified_if(uint32_t options, f32 value)
{
    return as_f32(bits_of_f32(value) & ~(mask_if(options & RELU) & mask_if(value <= 0)));
}

VECTORISED(void, widen, (f32 * floats, const u32 *halves, int shift, uint32_t options), {
    if (is_bfloat(options))
        EACH_LANE(lane)
            floats[lane] = from_bf16(halves[lane] >> shift);
    else
        EACH_LANE(lane)
            floats[lane] = from_f16(flushed_f16_if(options, halves[lane] >> shift));
})

VECTORISED(void, narrow, (u32 * halves, const f32 *floats, uint32_t options), {
    if (is_bfloat(options))
        EACH_LANE(lane)
            halves[lane] = to_bf16(rectified_if(options, floats[lane]));
    else
        EACH_LANE(lane)
            halves[lane] = to_f16(underflowed_f16_if(options, rectified_if(options, floats[lane])));
})

static void through_floats(const Compute *operation, int operand_count, char *registers,
                           const uint32_t *slots, uint32_t options)
{
    static void (*const widen[])(f32 *, const u32 *, int, uint32_t) = VARIANTS(widen);
    static void (*const narrow[])(u32 *, const f32 *, uint32_t) = VARIANTS(narrow);
    _Alignas(64) f32 floats[1 + MAX_OPERANDS][LANES];
    _Alignas(64) u32 halves[2][LANES];
    const uint32_t size = sizeof *floats, float_slots[] = {0, size, 2 * size, 3 * size};
    const VectorLevel level = vector_level();
    const int last = is_among(type_in(options, 0), F16X2 | BF16X2);
    for (int half = 0; half <= last; half++) {
        for (int i = 1; i <= operand_count; i++)
            widen[level](floats[i], (const u32 *)(registers + slots[i]), 16 * half, options);
        operation[level]((char *)floats, float_slots, options);
        narrow[level](halves[half], floats[0], options);
    }
    u32 *results = (u32 *)(registers + slots[0]);
    EACH_LANE(lane)
        results[lane] = halves[0][lane] | halves[last][lane] << 16;
}

/*
 * Rounds "to odd": towards zero, with the last bit set if anything was lost. That can be rounded
 * again, to fewer bits, as if it were exact. Only the sign of `excess` matters, which is that of
 * the exact magnitude less the nearest one.
 */
ALWAYS_INLINE f32 to_odd(f32 nearest, f32 excess)
{
    return as_f32((bits_of_f32(nearest) - (excess < 0)) | (fabsf(excess) > 0));
}

/* What rounding took from sum = a + b. */
#define LOST_IN(sum, a, b) (((a) - ((sum) - ((sum) - (a)))) + ((b) - ((sum) - (a))))

/* A float holds any product of halves. */
ALWAYS_INLINE f32 fused_halves(f32 a, f32 b, f32 c)
{
    const f32 product = a * b, sum = product + c;
    return to_odd(sum, LOST_IN(sum, product, c) * copysignf(1, sum));
}

/* A product of bfloat16s needs the range of a double. */
ALWAYS_INLINE f32 fused_bfloats(f32 a, f32 b, f32 c)
{
    const f64 product = (f64)a * b, sum = product + c;
    const f64 lost = (sum - (f32)sum) + LOST_IN(sum, product, c);
    return to_odd((f32)sum, (f32)(lost * copysign(0x1p300, sum)));
}

FAST(fused_for_halves, OF3(f32, f32, f32, f32, finished(options, fused_halves(a, b, c))))
FAST(fused_for_bfloats, OF3(f32, f32, f32, f32, fused_bfloats(a, b, c)))

FAST(add_f16, OF2(u32, u32, u32, to_f16(from_f16(a) + from_f16(b))))
FAST(multiply_f16, OF2(u32, u32, u32, to_f16(from_f16(a) * from_f16(b))))
FAST(fused_f16,
     OF3(u32, u32, u32, u32, to_f16(fused_halves(from_f16(a), from_f16(b), from_f16(c)))))

#define BY(operation, operand_count)                                                               \
    {                                                                                              \
        through_floats(operation, operand_count, registers, slots, options);                       \
    }

RARE(add, BY(add_f32_with_options, 2))
RARE(subtract, BY(subtract_f32_with_options, 2))
RARE(multiply, BY(multiply_f32_with_options, 2))
RARE(fused, BY(is_bfloat(options) ? fused_for_bfloats : fused_for_halves, 3))
RARE(negate, BY(negate_f32_with_options, 1))
RARE(absolute, BY(absolute_f32_with_options, 1))
RARE(minimum, BY(minimum_f32_with_options, 2))
RARE(maximum, BY(maximum_f32_with_options, 2))
RARE(power_of_two, BY(power_of_two_f32, 1))
RARE(hyperbolic_tangent, BY(tanh_f32, 1))

const Form half_forms[] = {
    {"add.rn?", {F16}, "0=00", add_f16},
    {"mul.rn?", {F16}, "0=00", multiply_f16},
    {"fma.rn", {F16}, "0=000", fused_f16},

    {"add.rn?.ftz?.sat?", {F16 | F16X2}, "0=00", add},
    {"sub.rn?.ftz?.sat?", {F16 | F16X2}, "0=00", subtract},
    {"mul.rn?.ftz?.sat?", {F16 | F16X2}, "0=00", multiply},
    {"fma.rn.ftz?.sat|relu?", {F16 | F16X2}, "0=000", fused},
    {"neg.ftz?", {F16 | F16X2}, "0=0", negate},
    {"abs.ftz?", {F16 | F16X2}, "0=0", absolute},
    {"min.ftz?.NaN?", {F16 | F16X2}, "0=00", minimum},
    {"max.ftz?.NaN?", {F16 | F16X2}, "0=00", maximum},
    {"min.ftz?.NaN?.xorsign.abs", {F16 | F16X2}, "0=00", minimum},
    {"max.ftz?.NaN?.xorsign.abs", {F16 | F16X2}, "0=00", maximum},
    {"ex2.approx", {F16 | F16X2}, "0=0", power_of_two},
    {"tanh.approx", {F16 | F16X2}, "0=0", hyperbolic_tangent},

    {"add.rn?", {BF16 | BF16X2}, "0=00", add},
    {"sub.rn?", {BF16 | BF16X2}, "0=00", subtract},
    {"mul.rn?", {BF16 | BF16X2}, "0=00", multiply},
    {"fma.rn.relu?", {BF16 | BF16X2}, "0=000", fused},
    {"neg", {BF16 | BF16X2}, "0=0", negate},
    {"abs", {BF16 | BF16X2}, "0=0", absolute},
    {"min.NaN?", {BF16 | BF16X2}, "0=00", minimum},
    {"max.NaN?", {BF16 | BF16X2}, "0=00", maximum},
    {"min.NaN?.xorsign.abs", {BF16 | BF16X2}, "0=00", minimum},
    {"max.NaN?.xorsign.abs", {BF16 | BF16X2}, "0=00", maximum},
    {"ex2.approx.ftz", {BF16 | BF16X2}, "0=0", power_of_two},
    {"tanh.approx", {BF16 | BF16X2}, "0=0", hyperbolic_tangent},
    {0},
};
