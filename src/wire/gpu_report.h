/* What `cucell-runner gpus` prints: one line for the driver, then one for each GPU.
 *   cucell-driver VERSION ERROR
 *   cucell-gpu VALUE... NAME      with a value for each GpuValue */
#pragma once

typedef enum {
    GPU_MAJOR,
    GPU_MINOR,
    GPU_MULTIPROCESSORS,
    GPU_THREADS_PER_BLOCK,
    GPU_BLOCK_X,
    GPU_BLOCK_Y,
    GPU_BLOCK_Z,
    GPU_GRID_X,
    GPU_GRID_Y,
    GPU_GRID_Z,
    GPU_WARP_SIZE,
    GPU_SHARED_PER_BLOCK,
    GPU_SHARED_PER_BLOCK_OPTIN,
    GPU_SHARED_PER_MULTIPROCESSOR,
    GPU_REGISTERS_PER_BLOCK,
    GPU_THREADS_PER_MULTIPROCESSOR,
    GPU_BLOCKS_PER_MULTIPROCESSOR,
    GPU_CONSTANT_MEMORY,
    GPU_L2_SIZE,
    GPU_MEMORY_KHZ,
    GPU_BUS_BITS,
    GPU_COMPUTE_MODE,
    GPU_READS_HOST_MEMORY,
    GPU_ATTRIBUTE_COUNT,
    GPU_TOTAL_MEMORY = GPU_ATTRIBUTE_COUNT,
    GPU_FREE_MEMORY, /* -1 unless asked for */
    GPU_VALUE_COUNT,
} GpuValue;
