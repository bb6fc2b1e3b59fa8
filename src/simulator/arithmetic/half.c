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

ALWAYS_INLINE f32 rectified_if(uint32_t options, f32 value)
{
    return as_f32(bits_of_f32(value) & ~(mask_if(options & RELU) & mask_if(value <= 0)));
}

VECTORISED(void, widen, (f32 * floats, const u32 *halves, int shift, uint32_t options), {
    if (is_bfloat(options))
        for (int lane = 0; lane < LANES; lane++)
            floats[lane] = from_bf16(halves[lane] >> shift);
    else
        for (int lane = 0; lane < LANES; lane++)
            floats[lane] = from_f16(flushed_f16_if(options, halves[lane] >> shift));
})

VECTORISED(void, narrow, (u32 * halves, const f32 *floats, uint32_t options), {
    if (is_bfloat(options))
        for (int lane = 0; lane < LANES; lane++)
            halves[lane] = to_bf16(rectified_if(options, floats[lane]));
    else
        for (int lane = 0; lane < LANES; lane++)
            halves[lane] = flushed_f16_if(options, to_f16(rectified_if(options, floats[lane])));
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
    EACH_LANE(lane) results[lane] = halves[0][lane] | halves[last][lane] << 16;
}

/*
 * Rounds a * b + c "to odd": towards zero, with the last bit set if anything was lost. That can be
 * rounded again, to fewer bits, as if it were the exact value.
 */
ALWAYS_INLINE f32 fused_to_odd(f32 a, f32 b, f32 c)
{
    const f64 product = (f64)a * b, sum = product + c, c_in_sum = sum - product;
    const f64 lost_in_sum = (product - (sum - c_in_sum)) + (c - c_in_sum);
    const f32 nearest = (f32)sum;
    const f64 outwards = ((sum - nearest) + lost_in_sum) * copysign(1, sum);
    const f32 direction = (f32)(outwards * 0x1p300);
    return as_f32((bits_of_f32(nearest) - (direction < 0)) | (fabsf(direction) > 0));
}

FAST(fused_f32_to_odd, OF3(f32, f32, f32, f32, finished(options, fused_to_odd(a, b, c))))

#define BY(operation, operand_count)                                                               \
    {                                                                                              \
        through_floats(operation, operand_count, registers, slots, options);                       \
    }

RARE(add, BY(add_f32_with_options, 2))
RARE(subtract, BY(subtract_f32_with_options, 2))
RARE(multiply, BY(multiply_f32_with_options, 2))
RARE(fused, BY(fused_f32_to_odd, 3))
RARE(negate, BY(negate_f32_with_options, 1))
RARE(absolute, BY(absolute_f32_with_options, 1))
RARE(minimum, BY(minimum_f32_with_options, 2))
RARE(maximum, BY(maximum_f32_with_options, 2))
RARE(power_of_two, BY(power_of_two_f32, 1))
RARE(hyperbolic_tangent, BY(tanh_f32, 1))

const Form half_forms[] = {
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
