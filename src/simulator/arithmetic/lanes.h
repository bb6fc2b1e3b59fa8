/*
 * A "lane" is one of a warp's 32 threads. A register is an array with a value for each lane, and a
 * "slot" is its offset in bytes among the warp's registers. Slots are aligned to 64 bytes.
 *
 * A 64-bit register has uint64_t lanes, and every other one uint32_t lanes. The bits above an 8-bit
 * or 16-bit value are undefined. A predicate is 0 or UINT32_MAX.
 */
#pragma once

#include <stdint.h>

enum { LANES = 32 };

/* A result may have the same slot as an operand, but slots never overlap in part. */
#if defined(__clang__)
#pragma clang diagnostic ignored "-Wpass-failed" /* some loops have no vector instructions */
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#elif __GNUC__ < 12
#define INDEPENDENT /* it misplaces a pragma in a macro's argument, so it tests for overlap */
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif
#define EACH_LANE(lane) INDEPENDENT for (int(lane) = 0; (lane) < LANES; (lane)++)

#define ALWAYS_INLINE static inline __attribute__((always_inline))

typedef enum { VECTORS_BASE, VECTORS_AVX2, VECTORS_AVX512, VECTOR_LEVELS } VectorLevel;

/* The best that this processor has. CUCELL_CPU_VECTORS=0 or 1 lowers it, for tests. */
VectorLevel vector_level(void);

#if defined(__x86_64__)
#define FOR_AVX2 __attribute__((target("avx2,fma,f16c,bmi,bmi2,lzcnt,popcnt")))
#define FOR_AVX512                                                                                 \
    __attribute__((target("avx512f,avx512vl,avx512bw,avx512dq,fma,f16c,bmi,bmi2,lzcnt,popcnt")))
#endif

/*
 * Compiles a function once for each VectorLevel, which its body knows as `compiled_level`.
 * VARIANTS(name) then lists them in that order.
 */
#define VARIANT(target, level, result, name, parameters, ...)                                      \
    target static result name parameters                                                           \
    {                                                                                              \
        const VectorLevel compiled_level = level;                                                  \
        (void)compiled_level;                                                                      \
        __VA_ARGS__                                                                                \
    }
/* The linter and the sanitizers set ONE_VECTOR_LEVEL, since the three are the same to them. */
#if defined(__x86_64__) && !defined(ONE_VECTOR_LEVEL)
#define VECTORISED(result, name, parameters, ...)                                                  \
    VARIANT(, VECTORS_BASE, result, name##_base, parameters, __VA_ARGS__)                          \
    VARIANT(FOR_AVX2, VECTORS_AVX2, result, name##_avx2, parameters, __VA_ARGS__)                  \
    VARIANT(FOR_AVX512, VECTORS_AVX512, result, name##_avx512, parameters, __VA_ARGS__)
#define VARIANTS(name)                                                                             \
    {                                                                                              \
        name##_base, name##_avx2, name##_avx512                                                    \
    }
#else
#define VECTORISED(result, name, parameters, ...)                                                  \
    VARIANT(, VECTORS_BASE, result, name##_base, parameters, __VA_ARGS__)
#define VARIANTS(name)                                                                             \
    {                                                                                              \
        name##_base, name##_base, name##_base                                                      \
    }
#endif
