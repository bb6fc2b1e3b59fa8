/* What atomic instructions store. The caller keeps only as many bits as the type has. */
#include "simulator/arithmetic/floats.h"

#include <string.h>

#define COMBINE(name, Type, expression)                                                            \
    static u64 name(u64 old_bits, u64 b_bits, __attribute__((unused)) u64 c)                       \
    {                                                                                              \
        __attribute__((unused)) const Type old = (Type)old_bits, b = (Type)b_bits;                 \
        return (u64)(expression);                                                                  \
    }

COMBINE(add, u64, old + b)
COMBINE(and_bits, u64, (old & b))
COMBINE(or_bits, u64, old | b)
COMBINE(xor_bits, u64, old ^ b)
COMBINE(exchange, u64, b)
COMBINE(increment, u32, old >= b ? 0 : old + 1)
COMBINE(decrement, u32, old == 0 || old > b ? b : old - 1)
COMBINE(swap_16, u16, old == b ? c : old)
COMBINE(swap_32, u32, old == b ? c : old)
COMBINE(swap_64, u64, old == b ? c : old)
COMBINE(minimum_u32, u32, MIN(old, b))
COMBINE(minimum_s32, s32, (u32)MIN(old, b))
COMBINE(minimum_u64, u64, MIN(old, b))
COMBINE(minimum_s64, s64, MIN(old, b))
COMBINE(maximum_u32, u32, MAX(old, b))
COMBINE(maximum_s32, s32, (u32)MAX(old, b))
COMBINE(maximum_u64, u64, MAX(old, b))
COMBINE(maximum_s64, s64, MAX(old, b))

static f32 sum_f32(f32 a, f32 b)
{
    return canonical(a + b);
}

static f32 flushed_sum(f32 a, f32 b)
{
    return finished(FLUSH, flushed_if(FLUSH, a) + flushed_if(FLUSH, b));
}

static f64 sum_f64(f64 a, f64 b)
{
    return nan_from(a, b, 0, a + b);
}

static f64 sum_with_same_nan(f64 a, f64 b)
{
    return isnan(b) ? b : isnan(a) ? a : sum_f64(a, b);
}

COMBINE(add_f32, u32, bits_of_f32(sum_f32(as_f32(old), as_f32(b))))
COMBINE(add_f32_global, u32, bits_of_f32(flushed_sum(as_f32(old), as_f32(b))))
COMBINE(add_f64, u64, bits_of_f64(sum_f64(as_f64(old), as_f64(b))))
COMBINE(add_f64_global, u64, bits_of_f64(sum_with_same_nan(as_f64(old), as_f64(b))))

#define ON_HALVES(name, format, operation)                                                         \
    COMBINE(name, u32, to_##format(operation(from_##format(old), from_##format(b))))               \
    COMBINE(name##_pair, u32, name(old, b, 0) | name(old >> 16, b >> 16, 0) << 16)

ON_HALVES(add_f16, f16, sum_f32)
ON_HALVES(add_bf16, bf16, sum_f32)
ON_HALVES(minimum_f16, f16, least_f32)
ON_HALVES(minimum_bf16, bf16, least_f32)
ON_HALVES(maximum_f16, f16, greatest_f32)
ON_HALVES(maximum_bf16, bf16, greatest_f32)

static const struct {
    const char *operation;
    uint32_t types;
    Combine combine;
} atomics[] = {
    {"add", INT32 | INT64, add},    {"add", F32, add_f32},
    {"add", F64, add_f64},          {"add", F16, add_f16},
    {"add", F16X2, add_f16_pair},   {"add", BF16, add_bf16},
    {"add", BF16X2, add_bf16_pair}, {"and", B32 | B64, and_bits},
    {"or", B32 | B64, or_bits},     {"xor", B32 | B64, xor_bits},
    {"exch", B32 | B64, exchange},  {"inc", U32, increment},
    {"dec", U32, decrement},        {"cas", B16, swap_16},
    {"cas", B32, swap_32},          {"cas", B64, swap_64},
    {"min", U32, minimum_u32},      {"min", S32, minimum_s32},
    {"min", U64, minimum_u64},      {"min", S64, minimum_s64},
    {"min", F16, minimum_f16},      {"min", F16X2, minimum_f16_pair},
    {"min", BF16, minimum_bf16},    {"min", BF16X2, minimum_bf16_pair},
    {"max", U32, maximum_u32},      {"max", S32, maximum_s32},
    {"max", U64, maximum_u64},      {"max", S64, maximum_s64},
    {"max", F16, maximum_f16},      {"max", F16X2, maximum_f16_pair},
    {"max", BF16, maximum_bf16},    {"max", BF16X2, maximum_bf16_pair},
};

Combine arithmetic_atomic(const char *operation, PtxType type, PtxSpace space)
{
    /* Global memory has its own adders. They flush subnormal floats, and leave a double's NaN
     * alone. */
    if (space != PTX_SHARED && is_among(type, F32 | F64) && strcmp(operation, "add") == 0)
        return type == PTX_F32 ? add_f32_global : add_f64_global;
    for (size_t i = 0; i < COUNT_OF(atomics); i++)
        if (is_among(type, atomics[i].types) && strcmp(operation, atomics[i].operation) == 0)
            return atomics[i].combine;
    return NULL;
}
