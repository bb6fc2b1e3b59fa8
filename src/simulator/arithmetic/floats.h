/* How a GPU treats floating-point values. These have no branches, so that loops over them
 * vectorise. */
#pragma once

#include "simulator/arithmetic/forms.h"

#include <fenv.h>
#include <float.h>
#include <math.h>

#define SIGN_32 0x80000000U
#define SIGN_64 0x8000000000000000U
#define QUIET_64 0x0008000000000000U
/* The NaNs that a GPU makes. */
#define NAN_16 0x7fffU
#define NAN_32 0x7fffffffU
#define NAN_64 0xfff8000000000000U

#define REINTERPRET(name, To, From)                                                                \
    ALWAYS_INLINE To name(From value)                                                              \
    {                                                                                              \
        const union {                                                                              \
            From from;                                                                             \
            To to;                                                                                 \
        } both = {value};                                                                          \
        return both.to;                                                                            \
    }

REINTERPRET(bits_of_f32, u32, f32)
REINTERPRET(bits_of_f64, u64, f64)
REINTERPRET(as_f32, f32, u32)
REINTERPRET(as_f64, f64, u64)

/* A single-precision NaN never keeps its sign or payload. */
ALWAYS_INLINE f32 canonical(f32 result)
{
    return isnan(result) ? as_f32(NAN_32) : result;
}

/* A double-precision NaN is the first of the operands that is one. */
ALWAYS_INLINE f64 nan_from(f64 first, f64 second, f64 third, f64 result)
{
    f64 chosen = isnan(third) ? third : as_f64(NAN_64);
    chosen = isnan(second) ? second : chosen;
    chosen = isnan(first) ? first : chosen;
    return isnan(result) ? as_f64(bits_of_f64(chosen) | QUIET_64) : result;
}

ALWAYS_INLINE f32 flushed_if(uint32_t options, f32 value)
{
    const u32 lost = mask_if(options & FLUSH) & mask_if(fabsf(value) < FLT_MIN) & ~SIGN_32;
    return as_f32(bits_of_f32(value) & ~lost);
}

ALWAYS_INLINE u32 flushed_f16_if(uint32_t options, u32 bits)
{
    return bits & ~(mask_if(options & FLUSH) & mask_if((bits & 0x7c00) == 0) & 0x7fff);
}

/* Between +0 and 1. NaN becomes 0. */
ALWAYS_INLINE f32 saturated(f32 value)
{
    const f32 positive = value > 0 ? value : 0;
    return positive < 1 ? positive : 1;
}

/*
 * .ftz also flushes a result that reached the least normal number only by the coarse rounding of
 * subnormal ones. `twice` shows that: it is the result for operands that make it twice as large.
 */
ALWAYS_INLINE f32 underflowed_if(uint32_t options, f32 result, f32 twice)
{
    const u32 is_tiny = mask_if(fabsf(result) == FLT_MIN) & mask_if(fabsf(twice) < 2 * FLT_MIN);
    return as_f32(bits_of_f32(result) & ~(mask_if(options & FLUSH) & is_tiny & ~SIGN_32));
}

/* Applies .ftz and .sat to a result. */
ALWAYS_INLINE f32 finished(uint32_t options, f32 result)
{
    result = flushed_if(options, result);
    return as_f32(blend(mask_if(options & SATURATE), bits_of_f32(saturated(result)),
                        bits_of_f32(canonical(result))));
}

/* Arithmetic starts with loads and ends with stores, so the compiler cannot move it past this. */
ALWAYS_INLINE void set_rounding(uint32_t rounding)
{
#if defined(__x86_64__)
    /* fesetround() takes several times as long, since it also sets the x87 unit. */
    const u32 mode = rounding == ROUND_DOWN ? 1 : rounding == ROUND_UP ? 2 : rounding ? 3 : 0;
    const u32 control = (__builtin_ia32_stmxcsr() & ~(3U << 13)) | mode << 13;
    __asm__ volatile("ldmxcsr %0" : : "m"(control) : "memory");
#else
    fesetround(rounding == ROUND_DOWN ? FE_DOWNWARD
               : rounding == ROUND_UP ? FE_UPWARD
               : rounding             ? FE_TOWARDZERO
                                      : FE_TONEAREST);
#endif
}

/* A body that runs in the instruction's rounding mode. */
#define IN_ROUNDING_MODE(...)                                                                      \
    {                                                                                              \
        if (options & ROUNDING)                                                                    \
            set_rounding(options &ROUNDING);                                                       \
        __VA_ARGS__                                                                                \
        if (options & ROUNDING)                                                                    \
            set_rounding(ROUND_NEAREST);                                                           \
    }

/* These are exact. */
ALWAYS_INLINE f32 from_f16(u32 bits)
{
    const u32 magnitude = bits & 0x7fff;
    const u32 normal = (magnitude << 13) + (magnitude >= 0x7c00 ? 224U << 23 : 112U << 23);
    const u32 subnormal = bits_of_f32((f32)(s32)magnitude * 0x1p-24F);
    return as_f32((magnitude < 0x400 ? subnormal : normal) | (bits & 0x8000) << 16);
}

ALWAYS_INLINE f32 from_bf16(u32 bits)
{
    return as_f32(bits << 16);
}

/* These round to the nearest, and ties to even. */
ALWAYS_INLINE u32 to_f16(f32 value)
{
    const u32 magnitude = bits_of_f32(value) & ~SIGN_32;
    const u32 normal = (magnitude - (112U << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
    /* The last bit of a float near 0.5 is worth as much as that of a subnormal half. */
    const u32 subnormal = bits_of_f32(fabsf(value) + 0.5F) - bits_of_f32(0.5F);
    const u32 rounded = fabsf(value) < 0x1p-14F ? subnormal : MIN(normal, 0x7c00);
    return isnan(value) ? NAN_16 : rounded | (bits_of_f32(value) & SIGN_32) >> 16;
}

ALWAYS_INLINE u32 to_bf16(f32 value)
{
    const u32 bits = bits_of_f32(value);
    return isnan(value) ? NAN_16 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

/* What min and max give. A NaN loses to a number, and -0 is below +0. */
ALWAYS_INLINE f32 least_f32(f32 a, f32 b)
{
    const f32 least = a < b || isnan(b) ? a : b;
    return canonical(a == b ? as_f32(bits_of_f32(a) | bits_of_f32(b)) : least);
}

ALWAYS_INLINE f32 greatest_f32(f32 a, f32 b)
{
    const f32 greatest = a > b || isnan(b) ? a : b;
    return canonical(a == b ? as_f32(bits_of_f32(a) & bits_of_f32(b)) : greatest);
}

/* Half-precision instructions are computed by these, which take any options. */
extern const Compute add_f32_with_options[], subtract_f32_with_options[],
    multiply_f32_with_options[], minimum_f32_with_options[], maximum_f32_with_options[],
    negate_f32_with_options[], absolute_f32_with_options[], power_of_two_f32[], tanh_f32[];
