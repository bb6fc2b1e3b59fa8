/* The single- and double-precision arithmetic whose results IEEE 754 defines. */
#include "simulator/arithmetic/floats.h"

#define A flushed_if(options, a)
#define B flushed_if(options, b)
#define C flushed_if(options, c)
#define FINISHED(result, twice) finished(options, underflowed_if(options, result, twice))

FAST(add_f32, OF2(f32, f32, f32, canonical(a + b)))
FAST(subtract_f32, OF2(f32, f32, f32, canonical(a - b)))
FAST(multiply_f32, OF2(f32, f32, f32, canonical((a * b))))
FAST(fused_f32, OF3(f32, f32, f32, f32, canonical(fmaf(a, b, c))))
FAST(divide_f32, OF2(f32, f32, f32, canonical(a / b)))
FAST(reciprocal_f32, OF1(f32, f32, canonical(1 / a)))
FAST(root_f32, OF1(f32, f32, canonical(sqrtf(a))))
FAST(negate_f32, OF1(f32, f32, canonical(-a)))
FAST(absolute_f32, OF1(f32, f32, canonical(fabsf(a))))
FAST(minimum_f32, OF2(f32, f32, f32, least_f32(a, b)))
FAST(maximum_f32, OF2(f32, f32, f32, greatest_f32(a, b)))
FAST(copy_sign_f32, OF2(u32, u32, u32, blend(SIGN_32, a, b)))

SHARED(add_f32_with_options, IN_ROUNDING_MODE(OF2(f32, f32, f32, finished(options, A + B))))
SHARED(subtract_f32_with_options, IN_ROUNDING_MODE(OF2(f32, f32, f32, finished(options, A - B))))
SHARED(multiply_f32_with_options,
       IN_ROUNDING_MODE(OF2(f32, f32, f32, FINISHED((A * B), (2 * A * B)))))
FAST(fused_f32_with_options,
     IN_ROUNDING_MODE(OF3(f32, f32, f32, f32, FINISHED(fmaf(A, B, C), fmaf(2 * A, B, 2 * C)))))
FAST(divide_f32_with_options, IN_ROUNDING_MODE(OF2(f32, f32, f32, FINISHED(A / B, 2 * A / B))))
FAST(reciprocal_f32_with_options, IN_ROUNDING_MODE(OF1(f32, f32, FINISHED(1 / A, 2 / A))))
FAST(root_f32_with_options, IN_ROUNDING_MODE(OF1(f32, f32, finished(options, sqrtf(A)))))
SHARED(negate_f32_with_options, OF1(f32, f32, canonical(-A)))
SHARED(absolute_f32_with_options, OF1(f32, f32, canonical(fabsf(A))))

/* --use_fast_math makes the first four common, and expf() the last. */
FAST(add_f32_flushed, { add_f32_with_options_lanes(registers, slots, FLUSH); })
FAST(subtract_f32_flushed, { subtract_f32_with_options_lanes(registers, slots, FLUSH); })
FAST(multiply_f32_flushed, { multiply_f32_with_options_lanes(registers, slots, FLUSH); })
FAST(fused_f32_flushed, { fused_f32_with_options_lanes(registers, slots, FLUSH); })
FAST(fused_f32_rounded, { fused_f32_with_options_lanes(registers, slots, options & ROUNDING); })

/* .xorsign.abs compares magnitudes, and gives the result the sign of the operands' product. */
ALWAYS_INLINE f32 extreme(f32 a, f32 b, bool is_least, uint32_t options)
{
    const u32 sign = mask_if(options & XOR_SIGN) & SIGN_32;
    const f32 x = as_f32(bits_of_f32(a) & ~sign), y = as_f32(bits_of_f32(b) & ~sign);
    const u32 chosen = bits_of_f32(is_least ? least_f32(x, y) : greatest_f32(x, y));
    const u32 kept_nan = mask_if(options & KEEP_NAN) & mask_if(isunordered(a, b));
    return canonical(as_f32(chosen | ((bits_of_f32(a) ^ bits_of_f32(b)) & sign) | kept_nan));
}

SHARED(minimum_f32_with_options, OF2(f32, f32, f32, extreme(A, B, true, options)))
SHARED(maximum_f32_with_options, OF2(f32, f32, f32, extreme(A, B, false, options)))

ALWAYS_INLINE f64 least_f64(f64 a, f64 b)
{
    const f64 least = a < b || isnan(b) ? a : b;
    return nan_from(b, a, 0, a == b ? as_f64(bits_of_f64(a) | bits_of_f64(b)) : least);
}

ALWAYS_INLINE f64 greatest_f64(f64 a, f64 b)
{
    const f64 greatest = a > b || isnan(b) ? a : b;
    return nan_from(b, a, 0, a == b ? as_f64(bits_of_f64(a) & bits_of_f64(b)) : greatest);
}

#define IN_EACH_MODE(name, ...)                                                                    \
    FAST(name, __VA_ARGS__)                                                                        \
    RARE(name##_rounded, IN_ROUNDING_MODE(name[vector_level()](registers, slots, options);))

IN_EACH_MODE(add_f64, OF2(f64, f64, f64, nan_from(b, a, 0, a + b)))
IN_EACH_MODE(subtract_f64, OF2(f64, f64, f64, nan_from(b, a, 0, a - b)))
IN_EACH_MODE(multiply_f64, OF2(f64, f64, f64, nan_from(b, a, 0, (a * b))))
IN_EACH_MODE(fused_f64, OF3(f64, f64, f64, f64, nan_from(b, c, a, fma(a, b, c))))
IN_EACH_MODE(divide_f64, OF2(f64, f64, f64, nan_from(a, b, 0, a / b)))
IN_EACH_MODE(reciprocal_f64, OF1(f64, f64, nan_from(a, 0, 0, 1 / a)))
IN_EACH_MODE(root_f64, OF1(f64, f64, nan_from(a, 0, 0, sqrt(a))))
FAST(negate_f64, OF1(f64, f64, nan_from(a, 0, 0, -a)))
FAST(absolute_f64, OF1(f64, f64, nan_from(a, 0, 0, fabs(a))))
FAST(minimum_f64, OF2(f64, f64, f64, least_f64(a, b)))
FAST(maximum_f64, OF2(f64, f64, f64, greatest_f64(a, b)))
FAST(copy_sign_f64, OF2(u64, u64, u64, (a & SIGN_64) | (b & ~SIGN_64)))

/* div.full and the approximate roots and reciprocals are within their bounds when they are exact.
 */
const Form float_forms[] = {
    {"add.rn?", {F32}, "0=00", add_f32},
    {"sub.rn?", {F32}, "0=00", subtract_f32},
    {"mul.rn?", {F32}, "0=00", multiply_f32},
    {"fma.rn", {F32}, "0=000", fused_f32},
    {"div.rn|full", {F32}, "0=00", divide_f32},
    {"rcp.rn|approx", {F32}, "0=0", reciprocal_f32},
    {"sqrt.rn|approx", {F32}, "0=0", root_f32},
    {"neg", {F32}, "0=0", negate_f32},
    {"abs", {F32}, "0=0", absolute_f32},
    {"min", {F32}, "0=00", minimum_f32},
    {"max", {F32}, "0=00", maximum_f32},
    {"copysign", {F32}, "0=00", copy_sign_f32},
    {"add.rn?.ftz", {F32}, "0=00", add_f32_flushed},
    {"sub.rn?.ftz", {F32}, "0=00", subtract_f32_flushed},
    {"mul.rn?.ftz", {F32}, "0=00", multiply_f32_flushed},
    {"fma.rn.ftz", {F32}, "0=000", fused_f32_flushed},
    {"fma" ROUNDED, {F32}, "0=000", fused_f32_rounded},

    {"add" ROUNDED "?.ftz?.sat?", {F32}, "0=00", add_f32_with_options},
    {"sub" ROUNDED "?.ftz?.sat?", {F32}, "0=00", subtract_f32_with_options},
    {"mul" ROUNDED "?.ftz?.sat?", {F32}, "0=00", multiply_f32_with_options},
    {"fma" ROUNDED ".ftz?.sat?", {F32}, "0=000", fused_f32_with_options},
    {"mad" ROUNDED ".ftz?.sat?", {F32}, "0=000", fused_f32_with_options},
    {"div" ROUNDED "|full.ftz?", {F32}, "0=00", divide_f32_with_options},
    {"rcp" ROUNDED "|approx.ftz?", {F32}, "0=0", reciprocal_f32_with_options},
    {"sqrt" ROUNDED "|approx.ftz?", {F32}, "0=0", root_f32_with_options},
    {"neg.ftz", {F32}, "0=0", negate_f32_with_options},
    {"abs.ftz", {F32}, "0=0", absolute_f32_with_options},
    {"min.ftz?.NaN?", {F32}, "0=00", minimum_f32_with_options},
    {"max.ftz?.NaN?", {F32}, "0=00", maximum_f32_with_options},
    {"min.ftz?.NaN?.xorsign.abs", {F32}, "0=00", minimum_f32_with_options},
    {"max.ftz?.NaN?.xorsign.abs", {F32}, "0=00", maximum_f32_with_options},

    {"add.rn?", {F64}, "0=00", add_f64},
    {"sub.rn?", {F64}, "0=00", subtract_f64},
    {"mul.rn?", {F64}, "0=00", multiply_f64},
    {"fma.rn", {F64}, "0=000", fused_f64},
    {"div.rn", {F64}, "0=00", divide_f64},
    {"rcp.rn", {F64}, "0=0", reciprocal_f64},
    {"sqrt.rn", {F64}, "0=0", root_f64},
    {"neg", {F64}, "0=0", negate_f64},
    {"abs", {F64}, "0=0", absolute_f64},
    {"min", {F64}, "0=00", minimum_f64},
    {"max", {F64}, "0=00", maximum_f64},
    {"copysign", {F64}, "0=00", copy_sign_f64},

    {"add" ROUNDED, {F64}, "0=00", add_f64_rounded},
    {"sub" ROUNDED, {F64}, "0=00", subtract_f64_rounded},
    {"mul" ROUNDED, {F64}, "0=00", multiply_f64_rounded},
    {"fma" ROUNDED, {F64}, "0=000", fused_f64_rounded},
    {"mad" ROUNDED, {F64}, "0=000", fused_f64_rounded},
    {"div" ROUNDED, {F64}, "0=00", divide_f64_rounded},
    {"rcp" ROUNDED ".ftz?", {F64}, "0=0", reciprocal_f64_rounded}, /* a GPU does not flush */
    {"sqrt" ROUNDED, {F64}, "0=0", root_f64_rounded},
    {0},
};
