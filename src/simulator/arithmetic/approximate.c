/*
 * The instructions for which PTX only bounds the error. These use no function of libm that may
 * round differently on another machine. Their series are Taylor's.
 */
#include "simulator/arithmetic/floats.h"

#define A flushed_if(options, a)
#define B flushed_if(options, b)

ALWAYS_INLINE f32 two_to_the(s32 exponent)
{
    return as_f32((u32)(exponent + 127) << 23);
}

ALWAYS_INLINE f32 power_of_two(f32 x)
{
    const f32 above = x > -160 ? x : -160, bounded = above < 160 ? above : 160;
    const f32 whole = rintf(bounded), f = bounded - whole;
    f32 sum = 1.52527338e-5F;
    sum = sum * f + 1.54035304e-4F;
    sum = sum * f + 1.33335581e-3F;
    sum = sum * f + 9.61812911e-3F;
    sum = sum * f + 5.55041087e-2F;
    sum = sum * f + 2.40226507e-1F;
    sum = sum * f + 6.93147181e-1F;
    sum = sum * f + 1;
    /* Two steps reach the subnormal numbers and infinity. */
    const s32 half = (s32)whole >> 1;
    return isnan(x) ? x : sum * two_to_the(half) * two_to_the((s32)whole - half);
}

ALWAYS_INLINE f32 logarithm(f32 x)
{
    const bool is_subnormal = x < FLT_MIN;
    const u32 bits = bits_of_f32(x * (is_subnormal ? 0x1p24F : 1));
    /* x is m times a power of two, with m between the roots of 1/2 and of 2. */
    const s32 exponent = (s32)(bits - bits_of_f32((f32)M_SQRT1_2)) >> 23;
    const f64 m = as_f32(bits - ((u32)exponent << 23));
    const f64 t = (m - 1) / (m + 1), u = t * t;
    const f64 atanh_t = t * (1 + u * (1. / 3 + u * (1. / 5 + u * (1. / 7 + u * (1. / 9)))));
    const f32 result = (f32)(2 * M_LOG2E * atanh_t + (exponent - (is_subnormal ? 24 : 0)));
    const f32 not_positive = x == 0 ? -INFINITY : NAN;
    const f32 positive = x < INFINITY ? result : x;
    return x > 0 ? positive : not_positive;
}

/* From -1/2 to 1/2. */
ALWAYS_INLINE f64 part_of_turn(f32 angle)
{
    const f64 turns = angle * (0.5 * M_1_PI);
    return turns - rint(turns);
}

/* For up to half a turn either way. */
ALWAYS_INLINE f32 sine_of_turn(f64 turn)
{
    const f64 folded = fabs(turn) > 0.25 ? copysign(0.5, turn) - turn : turn;
    const f64 x = folded * (2 * M_PI), u = x * x;
    f64 sum = 1. / 6227020800;
    sum = sum * u - 1. / 39916800;
    sum = sum * u + 1. / 362880;
    sum = sum * u - 1. / 5040;
    sum = sum * u + 1. / 120;
    sum = sum * u - 1. / 6;
    return (f32)(x * (sum * u + 1));
}

ALWAYS_INLINE f32 sine(f32 x)
{
    return x == 0 ? x : sine_of_turn(part_of_turn(x));
}

ALWAYS_INLINE f32 hyperbolic_tangent(f32 x)
{
    const f32 u = x * x;
    const f32 near_zero = x * (1 + u * (-1.F / 3 + u * (2.F / 15 - u * (17.F / 315))));
    const f32 elsewhere = 1 - 2 / (power_of_two(fabsf(x) * (f32)(2 * M_LOG2E)) + 1);
    return fabsf(x) < 0.2F ? near_zero : copysignf(elsewhere, x);
}

/* This multiplies by the reciprocal, which is 0 if it would be subnormal. */
ALWAYS_INLINE f32 quick_quotient(f32 a, f32 b)
{
    return a / (fabsf(b) > 0x1p126F ? b * INFINITY : b);
}

SHARED(power_of_two_f32, OF1(f32, f32, finished(options, power_of_two(a))))
FAST(logarithm_f32, OF1(f32, f32, canonical(logarithm(A))))
FAST(sine_f32, OF1(f32, f32, canonical(sine(flushed_if(FLUSH, a)))))
FAST(cosine_f32, OF1(f32, f32, canonical(sine_of_turn(0.25 - fabs(part_of_turn(a))))))
SHARED(tanh_f32, OF1(f32, f32, canonical(hyperbolic_tangent(a))))
FAST(reciprocal_root_f32, OF1(f32, f32, canonical(1 / sqrtf(A))))
FAST(divide_f32, OF2(f32, f32, f32, finished(options, quick_quotient(A, B))))
FAST(reciprocal_root_f64, OF1(f64, f64, nan_from(a, 0, 0, 1 / sqrt(a))))

/* The .ftz forms for doubles read and write only the upper 32 bits. */
ALWAYS_INLINE f64 coarse(f64 value)
{
    const u64 kept = fabs(value) < DBL_MIN ? SIGN_64 : (u64)UINT32_MAX << 32;
    const f64 upper = as_f64(bits_of_f64(value) & kept);
    return isnan(upper) ? as_f64((u64)NAN_32 << 32) : upper;
}

FAST(coarse_reciprocal, OF1(f64, f64, coarse(1 / coarse(a))))
FAST(coarse_reciprocal_root, OF1(f64, f64, coarse(1 / sqrt(coarse(a)))))

const Form approximate_forms[] = {
    {"ex2.approx.ftz?", {F32}, "0=0", power_of_two_f32},
    {"lg2.approx.ftz?", {F32}, "0=0", logarithm_f32},
    {"sin.approx.ftz?", {F32}, "0=0", sine_f32},
    {"cos.approx.ftz?", {F32}, "0=0", cosine_f32},
    {"tanh.approx", {F32}, "0=0", tanh_f32},
    {"rsqrt.approx.ftz?", {F32}, "0=0", reciprocal_root_f32},
    {"div.approx.ftz?", {F32}, "0=00", divide_f32},
    {"rsqrt.approx", {F64}, "0=0", reciprocal_root_f64},
    {"rcp.approx.ftz", {F64}, "0=0", coarse_reciprocal},
    {"rsqrt.approx.ftz", {F64}, "0=0", coarse_reciprocal_root},
    {0},
};
