/* How many blocks of a kernel fit on one multiprocessor (SM), by the rules of the toolkit's
 * cuda_occupancy.h. It needs only libc, so that a test can build it beside that header. */
#pragma once

enum { WARP_SIZE = 32, MAX_BLOCK_THREADS = 1024 };
/* The bytes of shared memory that the driver keeps in each block, from sm_80 on. */
enum { RESERVED_SHARED = 1024 };

typedef struct {
    int architecture; /* 90 for sm_90 */
    int warps, blocks, barriers;
    int shared_kib;
} Multiprocessor;

/* NULL for an architecture whose limits are not known. Its neighbours are no guide to them. */
const Multiprocessor *multiprocessor_of(int architecture);

/* What one block needs. */
typedef struct {
    int threads;
    int registers; /* for each thread */
    int shared_bytes;
    int barriers;
} BlockNeeds;

typedef enum {
    LIMIT_WARPS,
    LIMIT_REGISTERS,
    LIMIT_SHARED_MEMORY,
    LIMIT_BLOCKS,
    LIMIT_BARRIERS,
    LIMIT_COUNT,
} OccupancyLimit;

typedef struct {
    int blocks, warps;
    int allowed[LIMIT_COUNT]; /* the blocks that each limit alone would allow */
} Occupancy;

Occupancy occupancy_of(const Multiprocessor *sm, BlockNeeds needs);
