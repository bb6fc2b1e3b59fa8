#include "simulator/arithmetic/numbers.h"

FloatFormat float_format_of(PtxType type)
{
    if (is_among(type, F16 | F16X2))
        return (FloatFormat){.exponent_bits = 5, .fraction_bits = 10};
    if (is_among(type, BF16 | BF16X2))
        return (FloatFormat){.exponent_bits = 8, .fraction_bits = 7};
    if (type == PTX_F64)
        return (FloatFormat){.exponent_bits = 11, .fraction_bits = 52};
    return (FloatFormat){.exponent_bits = 8, .fraction_bits = type == PTX_TF32 ? 10 : 23};
}

static u64 sign_bit(FloatFormat format)
{
    return (u64)1 << (format.exponent_bits + format.fraction_bits);
}

static u64 largest_finite(FloatFormat format)
{
    return sign_bit(format) - 1 - (format.has_no_infinity ? 1 : (u64)1 << format.fraction_bits);
}

/* That of the smallest subnormal number. */
static int lowest_exponent(FloatFormat format)
{
    return 2 - (1 << (format.exponent_bits - 1)) - format.fraction_bits;
}

Number number_from_integer(u64 bits, PtxType type)
{
    const bool is_signed = ptx_type_is_signed(type);
    const s64 value = extended(bits, 8 * ptx_type_size(type), is_signed);
    const bool is_negative = is_signed && value < 0;
    return (Number){NUMBER_FINITE, is_negative, is_negative ? -(u64)value : (u64)value, 0};
}

Number number_from_float(u64 bits, FloatFormat format)
{
    const bool is_negative = bits & sign_bit(format);
    const u64 magnitude = bits & (sign_bit(format) - 1);
    if (magnitude > largest_finite(format)) {
        const u64 payload = magnitude << (64 - format.fraction_bits);
        return (Number){payload ? NUMBER_NAN : NUMBER_INFINITE, is_negative, payload, 0};
    }
    const int doublings = MAX((int)(magnitude >> format.fraction_bits) - 1, 0);
    return (Number){NUMBER_FINITE, is_negative,
                    magnitude - ((u64)doublings << format.fraction_bits),
                    lowest_exponent(format) + doublings};
}

static bool is_towards_zero(uint32_t rounding, bool is_negative)
{
    return rounding == ROUND_TO_ZERO || rounding == (is_negative ? ROUND_UP : ROUND_DOWN);
}

/* The magnitude in units of 2 to the `exponent`. The caller knows that it fits. */
static u64 in_units(Number number, int exponent, uint32_t rounding)
{
    if (exponent <= number.exponent)
        return number.significand << (number.exponent - exponent);
    const u128 unit = (u128)1 << MIN(exponent - number.exponent, 66);
    const u64 kept = (u64)((u128)number.significand >> MIN(exponent - number.exponent, 66));
    const u128 lost = number.significand & (unit - 1);
    if (rounding == ROUND_NEAREST)
        return kept + (2 * lost + (kept & 1) > unit);

    return kept + (lost && !is_towards_zero(rounding, number.is_negative));
}

Number number_made_whole(Number number, uint32_t rounding)
{
    if (number.kind == NUMBER_FINITE && number.exponent < 0) {
        number.significand = in_units(number, 0, rounding);
        number.exponent = 0;
    }
    return number;
}

u64 number_to_integer(Number number, PtxType type)
{
    const bool is_huge = number.kind == NUMBER_INFINITE || number.exponent > 62;
    const s128 magnitude = is_huge ? (s128)1 << 64 : (s128)number.significand << number.exponent;
    return (u64)clamped(number.is_negative ? -magnitude : magnitude, 8 * ptx_type_size(type),
                        ptx_type_is_signed(type));
}

static u64 magnitude_as_float(Number number, FloatFormat format, uint32_t options)
{
    const u64 largest = largest_finite(format);
    const u64 infinite = options & STAY_FINITE ? largest : largest + 1;
    if (number.kind == NUMBER_INFINITE)
        return infinite;
    if (number.significand == 0)
        return 0;
    const int top = number.exponent + 63 - __builtin_clzll(number.significand);
    const int exponent = MAX(top - format.fraction_bits, lowest_exponent(format));
    /* The leading bit of a normal number adds one to the exponent's field. */
    const u64 magnitude = ((u64)(exponent - lowest_exponent(format)) << format.fraction_bits) +
                          in_units(number, exponent, options & ROUNDING);
    if (magnitude <= largest)
        return magnitude;
    return is_towards_zero(options & ROUNDING, number.is_negative) ? largest : infinite;
}

u64 number_to_float(Number number, FloatFormat format, uint32_t options)
{
    if (number.kind == NUMBER_NAN)
        return sign_bit(format) - 1;
    return magnitude_as_float(number, format, options) |
           (number.is_negative ? sign_bit(format) : 0);
}
