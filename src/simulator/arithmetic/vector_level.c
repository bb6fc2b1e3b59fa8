#include "simulator/arithmetic/lanes.h"

#include <stdatomic.h>
#include <stdlib.h>

static VectorLevel best_level(void)
{
#if defined(__x86_64__)
    __builtin_cpu_init();
    /* Every processor with these also has F16C, LZCNT and POPCNT. */
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
        !__builtin_cpu_supports("bmi") || !__builtin_cpu_supports("bmi2"))
        return VECTORS_BASE;
    if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("avx512vl") ||
        !__builtin_cpu_supports("avx512bw") || !__builtin_cpu_supports("avx512dq"))
        return VECTORS_AVX2;
    return VECTORS_AVX512;
#else
    return VECTORS_BASE;
#endif
}

static VectorLevel allowed_level(void)
{
    const VectorLevel best = best_level();
    const char *limit = getenv("CUCELL_CPU_VECTORS");
    if (limit && limit[0] >= '0' && limit[0] < '0' + (int)best)
        return (VectorLevel)(limit[0] - '0');
    return best;
}

VectorLevel vector_level(void)
{
    static _Atomic VectorLevel known = VECTOR_LEVELS;
    VectorLevel level = atomic_load_explicit(&known, memory_order_relaxed);
    if (level == VECTOR_LEVELS) {
        level = allowed_level();
        atomic_store_explicit(&known, level, memory_order_relaxed);
    }
    return level;
}
