/* Converts between any two formats of numbers, in any rounding mode, one value at a time. */
#pragma once

#include "simulator/arithmetic/forms.h"

/* The exact value of an integer or a float. */
typedef struct {
    enum { NUMBER_FINITE, NUMBER_INFINITE, NUMBER_NAN } kind;
    bool is_negative;
    u64 significand; /* for a NaN, its payload in the top bits */
    int exponent;    /* of the significand's lowest bit */
} Number;

typedef struct {
    int exponent_bits, fraction_bits;
    bool has_no_infinity; /* then only the highest magnitude is a NaN */
} FloatFormat;

FloatFormat float_format_of(PtxType type);

Number number_from_integer(u64 bits, PtxType type);
Number number_from_float(u64 bits, FloatFormat format);

/* `rounding` is one of the values of ROUNDING. */
Number number_made_whole(Number number, uint32_t rounding);
/* For a whole number, or an infinite one. The result is the nearest that the type holds. */
u64 number_to_integer(Number number, PtxType type);
/* Follows ROUNDING and STAY_FINITE. Every NaN becomes the positive one with all bits set. */
u64 number_to_float(Number number, FloatFormat format, uint32_t options);
