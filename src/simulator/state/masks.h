/* Between a mask with a bit for each lane and the lanes of a register. */
#pragma once

#include <stdbool.h>

#include "simulator/arithmetic/lanes.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

#define ALL_LANES UINT32_MAX
#define EACH_ACTIVE(lane, mask)                                                                    \
    for (uint32_t left_ = (mask), (lane); left_ != 0 && ((lane) = __builtin_ctz(left_), true);     \
         left_ &= left_ - 1)

#define FOUR_BITS(n) 1U << (n), 2U << (n), 4U << (n), 8U << (n)
static const uint32_t lane_bits[LANES] = {FOUR_BITS(0),  FOUR_BITS(4),  FOUR_BITS(8),
                                          FOUR_BITS(12), FOUR_BITS(16), FOUR_BITS(20),
                                          FOUR_BITS(24), FOUR_BITS(28)};

typedef uint32_t EightWords __attribute__((vector_size(32), aligned(1), may_alias));
typedef uint64_t FourAddresses __attribute__((vector_size(32), aligned(1), may_alias));

/* The compiler does not find the one instruction that does each of these. */
#if defined(__x86_64__)
FOR_AVX2 static inline uint32_t lanes_where_avx2(const uint32_t *predicate)
{
    uint32_t lanes = 0;
    for (int i = 0; i < LANES; i += 8)
        lanes |= (uint32_t)_mm256_movemask_ps(_mm256_load_ps((const float *)predicate + i)) << i;
    return lanes;
}

FOR_AVX2 static inline bool is_zero_avx2(const FourAddresses *bits)
{
    return _mm256_testz_si256((__m256i)*bits, (__m256i)*bits);
}
#define IF_AVX2(level, quick, plain) ((level) >= VECTORS_AVX2 ? (quick) : (plain))
#else
#define IF_AVX2(level, quick, plain) ((void)(level), (plain))
#endif

/* The mask of the lanes in which a predicate is true. */
ALWAYS_INLINE uint32_t lanes_where(const uint32_t *predicate)
{
    uint32_t lanes = 0;
    EACH_LANE(lane)
        lanes |= predicate[lane] & lane_bits[lane];
    return lanes;
}

ALWAYS_INLINE bool is_zero(VectorLevel level, const FourAddresses *bits)
{
    return IF_AVX2(level, is_zero_avx2(bits),
                   ((*bits)[0] | (*bits)[1] | (*bits)[2] | (*bits)[3]) == 0);
}

ALWAYS_INLINE void lanes_merge(uint32_t *to, const uint32_t *from, uint32_t lanes)
{
    EACH_LANE(lane) {
        uint32_t keep = lanes & lane_bits[lane] ? 0 : UINT32_MAX;
        to[lane] = (to[lane] & keep) | (from[lane] & ~keep);
    }
}
