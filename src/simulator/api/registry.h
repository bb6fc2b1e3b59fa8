/*
 * The kernels and variables that a program registers as it starts. Their PTX is read only when one
 * of them is first used.
 */
#pragma once

#include "simulator/api/api.h"

typedef struct {
    PtxFunction *function;
    KernelNeeds needs;
    unsigned registers;      /* 0 if the program has no machine code for it */
    uint64_t constant_bytes; /* of its whole program */
    int max_dynamic_shared, carveout;
} Kernel;

/* `key` is the kernel's host function, or a handle from cudaGetKernel(). */
Error registry_kernel(const void *key, Kernel **kernel);
/* `symbol` is the host's stand-in for the variable. */
Error registry_variable(const void *symbol, Allocation **allocation);

/* The oldest architecture that can run all of the program's PTX, or 0 if it has none. */
int registry_architecture(void);
void registry_reset(void);
