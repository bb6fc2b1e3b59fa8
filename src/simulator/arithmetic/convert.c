/* Conversions. An 8-bit or 16-bit integer result is extended, since its register may be wider. */
#include "simulator/arithmetic/floats.h"
#include "simulator/arithmetic/numbers.h"

/* The common ones. */

/* Keeps the bits of an integer type that has at most 32, and extends them. */
ALWAYS_INLINE u32 as_type(u32 bits, PtxType type)
{
    const u32 unused = 24 * is_among(type, INT8) + 16 * is_among(type, INT16);
    const u32 sign = (SIGN_32 >> unused) & mask_if(is_among(type, S8 | S16));
    return ((bits & UINT32_MAX >> unused) ^ sign) - sign;
}

#define SOURCE as_type(a, type_in(options, 1))

FAST(narrow_from_narrow, OF1(u32, u32, as_type(SOURCE, type_in(options, 0))))
FAST(narrow_from_64, OF1(u32, u64, as_type((u32)a, type_in(options, 0))))
FAST(truncate_64, OF1(u32, u64, a))
FAST(extend_u32, OF1(u64, u32, a))
FAST(extend_s32, OF1(s64, s32, a))
FAST(extend_unsigned, OF1(u64, u32, SOURCE))
FAST(extend_signed, OF1(s64, u32, (s32)SOURCE))

FAST(f32_from_u32, OF1(f32, u32, a))
FAST(f32_from_narrow, OF1(f32, u32, (s32)SOURCE))
FAST(f32_from_u64, OF1(f32, u64, a))
FAST(f32_from_s64, OF1(f32, s64, a))
FAST(f64_from_u32, OF1(f64, u32, a))
FAST(f64_from_narrow, OF1(f64, u32, (s32)SOURCE))
FAST(f64_from_u64, OF1(f64, u64, a))
FAST(f64_from_s64, OF1(f64, s64, a))

ALWAYS_INLINE s32 s32_of_f32(f32 a)
{
    const f32 above = a > -0x1p31F ? a : -0x1p31F;
    const s32 in_range = (s32)(a < 0x1p31F ? above : 0);
    return a >= 0x1p31F ? INT32_MAX : in_range;
}

ALWAYS_INLINE u32 u32_of_f32(f32 a)
{
    const f32 above = a > 0 ? a : 0;
    return (u32)(a < 0x1p32F ? above : 0) | mask_if(a >= 0x1p32F);
}

/* Here a NaN becomes the lowest value. */
ALWAYS_INLINE s32 s32_of_f64(f64 a)
{
    const f64 above = a > INT32_MIN ? a : INT32_MIN;
    return (s32)(above < INT32_MAX ? above : INT32_MAX);
}

ALWAYS_INLINE u32 u32_of_f64(f64 a)
{
    return isnan(a) ? SIGN_32 : (u32)MIN(MAX(a, 0), UINT32_MAX);
}

ALWAYS_INLINE s64 s64_of_f64(f64 a)
{
    return a >= 0x1p63 ? INT64_MAX : (s64)MAX(a, -0x1p63);
}

ALWAYS_INLINE u64 u64_of_f64(f64 a)
{
    return isnan(a) ? SIGN_64 : a >= 0x1p64 ? UINT64_MAX : (u64)MAX(a, 0);
}

ALWAYS_INLINE f32 f32_of_f64(f64 a, uint32_t options)
{
    const f32 rounded = flushed_if(options, underflowed_if(options, (f32)a, (f32)(2 * a)));
    return options & SATURATE ? saturated(rounded) : rounded;
}

#define WHOLE(name, round_f32, round_f64)                                                          \
    FAST(f32_##name, OF1(f32, f32, canonical(round_f32(flushed_if(options, a)))))                  \
    FAST(f64_##name, OF1(f64, f64, nan_from(a, 0, 0, round_f64(a))))                               \
    FAST(s32_from_f32_##name, OF1(s32, f32, s32_of_f32(round_f32(flushed_if(options, a)))))

WHOLE(nearest, rintf, rint)
WHOLE(truncated, truncf, trunc)
WHOLE(floor, floorf, floor)
WHOLE(ceiling, ceilf, ceil)
FAST(u32_from_f32_truncated, OF1(u32, f32, u32_of_f32(a)))
FAST(s32_from_f64_truncated, OF1(s32, f64, s32_of_f64(a)))
RARE(u32_from_f64_truncated, OF1(u32, f64, u32_of_f64(a)))
RARE(s64_from_f32_truncated, OF1(s64, f32, s64_of_f64(a)))
RARE(s64_from_f64_truncated, OF1(s64, f64, s64_of_f64(a)))
RARE(u64_from_f32_truncated, OF1(u64, f32, u64_of_f64(a)))
RARE(u64_from_f64_truncated, OF1(u64, f64, u64_of_f64(a)))
FAST(s32_from_f64_nearest, OF1(s32, f64, s32_of_f64(rint(a))))

FAST(f32_saturated, OF1(f32, f32, finished(options, a)))
FAST(f64_from_f32, OF1(f64, f32, a))
FAST(f64_from_f32_flushed, OF1(f64, f32, finished(FLUSH, a)))
FAST(f32_from_f64, OF1(f32, f64, a))
FAST(f32_from_f64_with_options, IN_ROUNDING_MODE(OF1(f32, f64, f32_of_f64(a, options))))
FAST(f32_from_f16, OF1(f32, u32, canonical(from_f16(a))))
FAST(f32_from_bf16, OF1(f32, u32, from_bf16(a)))
FAST(f16_from_f32, OF1(u32, f32, to_f16(a)))
/* An integer that a float cannot hold is too large for a half anyway. */
FAST(f16_from_s32, OF1(u32, s32, to_f16((f32)a)))
FAST(bf16_from_f32, OF1(u32, f32, to_bf16(a)))
FAST(f16_pair_from_f32, OF2(u32, f32, f32, to_f16(a) << 16 | to_f16(b)))
FAST(bf16_pair_from_f32, OF2(u32, f32, f32, to_bf16(a) << 16 | to_bf16(b)))

/* A GPU does this on the bits, so a NaN is only cut short. */
ALWAYS_INLINE u32 to_tf32(u32 bits, uint32_t options)
{
    const u32 infinity = bits_of_f32(INFINITY), last_bit = 1 << 13;
    const u32 rounded = (bits + ((bits & infinity) == infinity ? 0 : last_bit / 2)) & -last_bit;
    return rounded -
           (mask_if(options & STAY_FINITE) & mask_if((rounded & infinity) == infinity) & last_bit);
}

FAST(tf32_from_f32, OF1(u32, u32, to_tf32(a, options)))

/* All the others. */

static u64 integer_from(Number number, PtxType to, PtxType from, uint32_t options)
{
    const unsigned width = 8 * ptx_type_size(to);
    u64 bits;
    if (number.kind == NUMBER_NAN)
        bits = from == PTX_F64 || width == 64 ? SIGN_64 >> (64 - width) : 0;
    else if (options & (TO_INTEGER | SATURATE))
        bits = number_to_integer(number, to);
    else
        bits = number.is_negative ? -number.significand : number.significand;
    return (u64)extended(bits, width, ptx_type_is_signed(to));
}

static u64 float_from(Number number, FloatFormat format, uint32_t options)
{
    const bool is_nan = number.kind == NUMBER_NAN;
    if (is_nan ? options & SATURATE : number.is_negative && (options & (SATURATE | RELU)))
        return 0;
    const u64 bits = number_to_float(number, format, options);
    if (!(options & SATURATE))
        return bits;
    const u64 one = number_to_float((Number){.significand = 1}, format, 0);
    return MIN(bits, one);
}

/* A NaN keeps its sign and the top of its payload on the way to or from a double. */
static u64 same_nan(Number nan, FloatFormat format)
{
    const u64 infinity =
        number_to_float((Number){NUMBER_INFINITE, nan.is_negative, 0, 0}, format, 0);
    return infinity | (nan.significand | SIGN_64) >> (64 - format.fraction_bits);
}

static u64 converted(u64 bits, uint32_t options)
{
    const PtxType to = type_in(options, 0), from = type_in(options, 1);
    if (from == PTX_F32 && to != PTX_F16)
        bits = bits_of_f32(flushed_if(options, as_f32((u32)bits)));
    Number number = ptx_type_is_float(from) ? number_from_float(bits, float_format_of(from))
                                            : number_from_integer(bits, from);
    if (options & TO_INTEGER)
        number = number_made_whole(number, options & ROUNDING);
    if (!ptx_type_is_float(to))
        return integer_from(number, to, from, options);
    if (number.kind == NUMBER_NAN && (to == PTX_F64 || from == PTX_F64) && !(options & SATURATE))
        return same_nan(number, float_format_of(to));
    bits = float_from(number, float_format_of(to), options);
    if (to == PTX_F32)
        return bits_of_f32(flushed_if(options, as_f32((u32)bits)));
    return to == PTX_TF32 ? bits << 13 : bits;
}

RARE(convert, {
    const unsigned to_size = ptx_type_size(type_in(options, 0));
    const unsigned from_size = ptx_type_size(type_in(options, 1));
    for (int lane = 0; lane < LANES; lane++)
        write_lane(registers + slots[0], to_size, lane,
                   converted(read_lane(registers + slots[1], from_size, lane), options));
})
RARE(convert_pair, OF2(u32, u32, u32, converted(a, options) << 16 | converted(b, options)))

/* The 8-bit floats are not among the types, so the other format is type 0. */
static const FloatFormat e4m3 = {.exponent_bits = 4, .fraction_bits = 3, .has_no_infinity = true};
static const FloatFormat e5m2 = {.exponent_bits = 5, .fraction_bits = 2};

static u64 to_bytes(u32 high, u32 low, FloatFormat to, uint32_t options)
{
    const FloatFormat from = float_format_of(type_in(options, 0));
    return float_from(number_from_float(high, from), to, options) << 8 |
           float_from(number_from_float(low, from), to, options);
}

static u64 from_bytes(u32 pair, FloatFormat from, uint32_t options)
{
    const FloatFormat to = float_format_of(type_in(options, 0));
    return float_from(number_from_float(pair >> 8, from), to, options) << 16 |
           float_from(number_from_float(pair, from), to, options);
}

RARE(e4m3_from_f32, OF2(u32, u32, u32, to_bytes(a, b, e4m3, options)))
RARE(e5m2_from_f32, OF2(u32, u32, u32, to_bytes(a, b, e5m2, options)))
RARE(e4m3_from_f16, OF1(u32, u32, to_bytes(a >> 16, a, e4m3, options)))
RARE(e5m2_from_f16, OF1(u32, u32, to_bytes(a >> 16, a, e5m2, options)))
RARE(f16_from_e4m3, OF1(u32, u32, from_bytes(a, e4m3, options)))
RARE(f16_from_e5m2, OF1(u32, u32, from_bytes(a, e5m2, options)))

static u32 packed(s32 high, s32 low, u32 above, unsigned width, bool is_signed)
{
    const u64 mask = (1U << width) - 1;
    return (u32)(((u64)above << width | (clamped(high, width, is_signed) & mask)) << width |
                 (clamped(low, width, is_signed) & mask));
}

RARE(pack_16, OF2(u32, s32, s32, packed(a, b, 0, 16, type_in(options, 0) == PTX_S16)))
RARE(pack_8, OF3(u32, s32, s32, u32, packed(a, b, c, 8, type_in(options, 0) == PTX_S8)))
RARE(pack_u4, OF3(u32, s32, s32, u32, packed(a, b, c, 4, false)))
RARE(pack_s4, OF3(u32, s32, s32, u32, packed(a, b, c, 4, true)))
RARE(pack_u2, OF3(u32, s32, s32, u32, packed(a, b, c, 2, false)))
RARE(pack_s2, OF3(u32, s32, s32, u32, packed(a, b, c, 2, true)))

enum {
    NARROW = INT8 | INT16 | INT32,
    INTEGER = NARROW | INT64,
    FLOAT = F16 | BF16 | F32 | F64,
};

#define MADE_WHOLE ".rni|rzi|rmi|rpi"

const Form conversion_forms[] = {
    {"cvt", {INT32, INT64}, "0=1", truncate_64},
    {"cvt", {INT64, U32}, "0=1", extend_u32},
    {"cvt", {INT64, S32}, "0=1", extend_s32},
    {"cvt", {INT64, U8 | U16}, "0=1", extend_unsigned},
    {"cvt", {INT64, S8 | S16}, "0=1", extend_signed},
    {"cvt", {NARROW, NARROW}, "0=1", narrow_from_narrow},
    {"cvt", {NARROW, INT64}, "0=1", narrow_from_64},

    {"cvt.rn", {F32, U32}, "0=1", f32_from_u32},
    {"cvt.rn", {F32, NARROW}, "0=1", f32_from_narrow},
    {"cvt.rn", {F32, U64}, "0=1", f32_from_u64},
    {"cvt.rn", {F32, S64}, "0=1", f32_from_s64},
    {"cvt.rn", {F64, U32}, "0=1", f64_from_u32},
    {"cvt.rn", {F64, NARROW}, "0=1", f64_from_narrow},
    {"cvt.rn", {F64, U64}, "0=1", f64_from_u64},
    {"cvt.rn", {F64, S64}, "0=1", f64_from_s64},

    {"cvt.rni.ftz?", {F32, F32}, "0=1", f32_nearest},
    {"cvt.rzi.ftz?", {F32, F32}, "0=1", f32_truncated},
    {"cvt.rmi.ftz?", {F32, F32}, "0=1", f32_floor},
    {"cvt.rpi.ftz?", {F32, F32}, "0=1", f32_ceiling},
    {"cvt.rni", {F64, F64}, "0=1", f64_nearest},
    {"cvt.rzi", {F64, F64}, "0=1", f64_truncated},
    {"cvt.rmi", {F64, F64}, "0=1", f64_floor},
    {"cvt.rpi", {F64, F64}, "0=1", f64_ceiling},
    {"cvt.rni.ftz?", {S32, F32}, "0=1", s32_from_f32_nearest},
    {"cvt.rzi.ftz?", {S32, F32}, "0=1", s32_from_f32_truncated},
    {"cvt.rmi.ftz?", {S32, F32}, "0=1", s32_from_f32_floor},
    {"cvt.rpi.ftz?", {S32, F32}, "0=1", s32_from_f32_ceiling},
    {"cvt.rzi.ftz?", {U32, F32}, "0=1", u32_from_f32_truncated},
    {"cvt.rzi", {S32, F64}, "0=1", s32_from_f64_truncated},
    {"cvt.rzi", {U32, F64}, "0=1", u32_from_f64_truncated},
    {"cvt.rzi.ftz?", {S64, F32}, "0=1", s64_from_f32_truncated},
    {"cvt.rzi", {S64, F64}, "0=1", s64_from_f64_truncated},
    {"cvt.rzi.ftz?", {U64, F32}, "0=1", u64_from_f32_truncated},
    {"cvt.rzi", {U64, F64}, "0=1", u64_from_f64_truncated},
    {"cvt.rni", {S32, F64}, "0=1", s32_from_f64_nearest},

    {"cvt.ftz?.sat", {F32, F32}, "0=1", f32_saturated},
    {"cvt", {F64, F32}, "0=1", f64_from_f32},
    {"cvt.ftz", {F64, F32}, "0=1", f64_from_f32_flushed},
    {"cvt.rn", {F32, F64}, "0=1", f32_from_f64},
    {"cvt" ROUNDED ".ftz?.sat?", {F32, F64}, "0=1", f32_from_f64_with_options},
    {"cvt", {F32, F16}, "0=1", f32_from_f16},
    {"cvt" ROUNDED "?", {F32, BF16}, "0=1", f32_from_bf16},
    {"cvt.rn", {F16, F32}, "0=1", f16_from_f32},
    {"cvt.rn", {F16, S32}, "0=1", f16_from_s32},
    {"cvt.rn", {BF16, F32}, "0=1", bf16_from_f32},
    {"cvt.rn", {F16X2, F32}, "0=11", f16_pair_from_f32},
    {"cvt.rn", {BF16X2, F32}, "0=11", bf16_pair_from_f32},

    {"cvt.sat?", {INTEGER, INTEGER}, "0=1", convert},
    {"cvt" MADE_WHOLE ".ftz?.sat?", {INTEGER | FLOAT, FLOAT}, "0=1", convert},
    {"cvt" ROUNDED ".ftz?.sat?", {FLOAT, INTEGER}, "0=1", convert},
    {"cvt" ROUNDED "?.ftz?.sat?", {FLOAT, FLOAT}, "0=1", convert},
    {"cvt.rn|rz.relu?.satfinite?", {F16 | BF16 | TF32, F32}, "0=1", convert},
    {"cvt.rn|rz.relu?.satfinite?", {F16X2 | BF16X2, F32}, "0=11", convert_pair},
    {"cvt.rna.satfinite?", {TF32, F32}, "0=1", tf32_from_f32},

    {"cvt.rn.satfinite.relu?.e4m3x2", {F32}, "h=00", e4m3_from_f32},
    {"cvt.rn.satfinite.relu?.e5m2x2", {F32}, "h=00", e5m2_from_f32},
    {"cvt.rn.satfinite.relu?.e4m3x2", {F16X2}, "h=0", e4m3_from_f16},
    {"cvt.rn.satfinite.relu?.e5m2x2", {F16X2}, "h=0", e5m2_from_f16},
    {"cvt.rn.relu?.e4m3x2", {F16X2}, "0=h", f16_from_e4m3},
    {"cvt.rn.relu?.e5m2x2", {F16X2}, "0=h", f16_from_e5m2},

    {"cvt.pack.sat", {INT16, S32}, "r=11", pack_16},
    {"cvt.pack.sat", {INT8, S32, B32}, "r=112", pack_8},
    {"cvt.pack.sat.u4", {S32, B32}, "r=001", pack_u4},
    {"cvt.pack.sat.s4", {S32, B32}, "r=001", pack_s4},
    {"cvt.pack.sat.u2", {S32, B32}, "r=001", pack_u2},
    {"cvt.pack.sat.s2", {S32, B32}, "r=001", pack_s2},
    {0},
};
