/* The values of cudaError_t that cucell treats specially. They are the same in every toolkit. */
#pragma once

#include <stdbool.h>

enum {
    CUDA_OUT_OF_MEMORY = 2,
    CUDA_INITIALIZATION = 3,
    CUDA_UNLOADING = 4,
    CUDA_INVALID_SYMBOL = 13,
    CUDA_STUB_LIBRARY = 34,
    CUDA_INSUFFICIENT_DRIVER = 35,
    CUDA_DEVICES_UNAVAILABLE = 46,
    CUDA_INVALID_FUNCTION = 98,
    CUDA_NO_DEVICE = 100,
    CUDA_INVALID_DEVICE = 101,
    CUDA_NO_KERNEL_IMAGE = 209,
    CUDA_ECC_UNCORRECTABLE = 214,
    CUDA_JIT_NOT_FOUND = 221,
    CUDA_UNSUPPORTED_PTX = 222,
    CUDA_CONTAINED = 226,
    CUDA_INVALID_HANDLE = 400,
    CUDA_NOT_READY = 600,
    CUDA_ILLEGAL_ADDRESS = 700,
    CUDA_LAUNCH_TIMEOUT = 702,
    CUDA_PEER_ALREADY_ENABLED = 704,
    CUDA_ASSERT = 710,
    CUDA_HARDWARE_STACK = 714,
    CUDA_ILLEGAL_INSTRUCTION = 715,
    CUDA_MISALIGNED_ADDRESS = 716,
    CUDA_INVALID_ADDRESS_SPACE = 717,
    CUDA_INVALID_PC = 718,
    CUDA_LAUNCH_FAILURE = 719,
    CUDA_COOPERATIVE_TOO_LARGE = 720,
    CUDA_TENSOR_MEMORY_LEAK = 721,
    CUDA_NOT_SUPPORTED = 801,
    CUDA_SYSTEM_NOT_READY = 802,
    CUDA_MPS_MAX_CONNECTIONS = 809,
    CUDA_MPS_CLIENT_TERMINATED = 810,
    CUDA_EXTERNAL_DEVICE = 911,
};

/* Whether the error is a fault on the device, after which every call fails with the same error. */
static inline bool cuda_error_is_fault(int error)
{
    return error == CUDA_ILLEGAL_ADDRESS || error == CUDA_LAUNCH_TIMEOUT || error == CUDA_ASSERT ||
           error == CUDA_ECC_UNCORRECTABLE || error == CUDA_CONTAINED ||
           error == CUDA_TENSOR_MEMORY_LEAK || error == CUDA_MPS_CLIENT_TERMINATED ||
           error == CUDA_EXTERNAL_DEVICE ||
           (error >= CUDA_HARDWARE_STACK && error <= CUDA_LAUNCH_FAILURE);
}

/* The GPU cannot be used at all. */
static inline bool cuda_error_is_setup(int error)
{
    return error == CUDA_INITIALIZATION || error == CUDA_STUB_LIBRARY ||
           error == CUDA_INSUFFICIENT_DRIVER || error == CUDA_DEVICES_UNAVAILABLE ||
           error == CUDA_NO_DEVICE ||
           (error >= CUDA_SYSTEM_NOT_READY && error <= CUDA_MPS_MAX_CONNECTIONS);
}
