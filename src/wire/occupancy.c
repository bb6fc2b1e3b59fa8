#include "wire/occupancy.h"

#include <limits.h>
#include <stddef.h>

enum { SM_REGISTERS = 64 * 1024, REGISTER_UNIT = 256, PARTITIONS = 4 };

/*
 * Barriers limit the blocks only from sm_90 on. sm_107 has 328 KiB of shared memory only for
 * kernels that opt in to an oversized mode.
 */
static const Multiprocessor multiprocessors[] = {
    {50, 64, 32, 0, 64},    {52, 64, 32, 0, 96},    {60, 64, 32, 0, 64},    {61, 64, 32, 0, 96},
    {70, 64, 32, 0, 96},    {72, 64, 32, 0, 96},    {75, 32, 16, 0, 64},    {80, 64, 32, 0, 164},
    {86, 48, 16, 0, 100},   {87, 48, 16, 0, 164},   {88, 48, 16, 0, 100},   {89, 48, 24, 0, 100},
    {90, 64, 32, 64, 228},  {100, 64, 32, 64, 228}, {101, 48, 24, 24, 228}, {103, 64, 32, 32, 228},
    {107, 32, 16, 16, 228}, {110, 48, 24, 24, 228}, {120, 48, 24, 24, 100}, {121, 48, 24, 24, 100},
};

const Multiprocessor *multiprocessor_of(int architecture)
{
    for (size_t i = 0; i < sizeof multiprocessors / sizeof *multiprocessors; i++)
        if (multiprocessors[i].architecture == architecture)
            return &multiprocessors[i];
    return NULL;
}

static int round_up(int value, int unit)
{
    return (value + unit - 1) / unit * unit;
}

static int how_many_fit(int room, int size)
{
    return size > 0 ? room / size : INT_MAX;
}

/* A warp's registers must all lie in one partition of the SM. */
static int blocks_by_registers(const Multiprocessor *sm, int registers, int warps)
{
    int per_warp = round_up(registers * WARP_SIZE, REGISTER_UNIT);
    if (per_warp == 0)
        return INT_MAX;
    if (per_warp * round_up(warps, PARTITIONS) > SM_REGISTERS)
        return 0;
    int partitions = sm->architecture == 60 ? 2 : PARTITIONS;
    return SM_REGISTERS / partitions / per_warp * partitions / warps;
}

static int blocks_by_shared_memory(const Multiprocessor *sm, int bytes)
{
    int allocated =
        sm->architecture >= 80 ? round_up(bytes + RESERVED_SHARED, 128) : round_up(bytes, 256);
    return how_many_fit(sm->shared_kib * 1024, allocated);
}

Occupancy occupancy_of(const Multiprocessor *sm, BlockNeeds needs)
{
    int warps = round_up(needs.threads, WARP_SIZE) / WARP_SIZE;
    if (warps <= 0 || needs.threads > MAX_BLOCK_THREADS)
        return (Occupancy){.allowed = {0, INT_MAX, INT_MAX, INT_MAX, INT_MAX}};
    Occupancy occupancy = {
        .blocks = INT_MAX,
        .allowed = {
            [LIMIT_WARPS] = sm->warps / warps,
            [LIMIT_REGISTERS] = blocks_by_registers(sm, needs.registers, warps),
            [LIMIT_SHARED_MEMORY] = blocks_by_shared_memory(sm, needs.shared_bytes),
            [LIMIT_BLOCKS] = sm->blocks,
            [LIMIT_BARRIERS] =
                sm->barriers > 0 ? how_many_fit(sm->barriers, needs.barriers) : INT_MAX,
        }};
    for (int limit = 0; limit < LIMIT_COUNT; limit++)
        if (occupancy.allowed[limit] < occupancy.blocks)
            occupancy.blocks = occupancy.allowed[limit];
    occupancy.warps = occupancy.blocks * warps;
    return occupancy;
}
