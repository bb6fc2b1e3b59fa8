#include "wire/simulated_device.h"

#include <stddef.h>
#include <unistd.h>

enum { KIB = 1024, OLDEST_ARCHITECTURE = 50 };

static const int64_t t4[GPU_VALUE_COUNT] = {
    [GPU_MULTIPROCESSORS] = 40,
    [GPU_THREADS_PER_BLOCK] = MAX_BLOCK_THREADS,
    [GPU_BLOCK_X] = 1024,
    [GPU_BLOCK_Y] = 1024,
    [GPU_BLOCK_Z] = 64,
    [GPU_GRID_X] = INT32_MAX,
    [GPU_GRID_Y] = 65535,
    [GPU_GRID_Z] = 65535,
    [GPU_WARP_SIZE] = WARP_SIZE,
    [GPU_SHARED_PER_BLOCK] = 49152,
    [GPU_REGISTERS_PER_BLOCK] = 65536,
    [GPU_CONSTANT_MEMORY] = 65536,
    [GPU_L2_SIZE] = 4 << 20,
    [GPU_MEMORY_KHZ] = 5001000,
    [GPU_BUS_BITS] = 256,
    [GPU_TOTAL_MEMORY] = INT64_C(15) << 30,
};

const Multiprocessor *simulated_multiprocessor(int architecture)
{
    while (architecture > OLDEST_ARCHITECTURE && multiprocessor_of(architecture) == NULL)
        architecture--;
    return multiprocessor_of(architecture > OLDEST_ARCHITECTURE ? architecture
                                                                : OLDEST_ARCHITECTURE);
}

static int64_t total_memory(void)
{
    enum { UNIT = 256 << 20 };
    int64_t spare = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 4 * 3 / UNIT * UNIT;
    return spare > 0 && spare < t4[GPU_TOTAL_MEMORY] ? spare : t4[GPU_TOTAL_MEMORY];
}

static int most_shared_for_block(const Multiprocessor *sm)
{
    if (sm->architecture < 70)
        return (int)t4[GPU_SHARED_PER_BLOCK];
    return sm->shared_kib * KIB - (sm->architecture >= 80 ? RESERVED_SHARED : 0);
}

int64_t simulated_value(int architecture, GpuValue value)
{
    switch (value) {
    case GPU_MAJOR:
        return architecture / 10;
    case GPU_MINOR:
        return architecture % 10;
    case GPU_SHARED_PER_BLOCK_OPTIN:
        return most_shared_for_block(simulated_multiprocessor(architecture));
    case GPU_SHARED_PER_MULTIPROCESSOR:
        return (int64_t)simulated_multiprocessor(architecture)->shared_kib * KIB;
    case GPU_THREADS_PER_MULTIPROCESSOR:
        return (int64_t)simulated_multiprocessor(architecture)->warps * WARP_SIZE;
    case GPU_BLOCKS_PER_MULTIPROCESSOR:
        return simulated_multiprocessor(architecture)->blocks;
    case GPU_TOTAL_MEMORY:
    case GPU_FREE_MEMORY:
        return total_memory();
    default:
        return t4[value];
    }
}
