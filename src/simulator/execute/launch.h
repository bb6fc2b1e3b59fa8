/* Runs one kernel on the CPU. This is all that the stand-in for the CUDA runtime sees of that. */
#pragma once

#include "simulator/ptx/ptx.h"
#include "wire/simulator.h"

typedef struct {
    uint32_t static_shared, local_bytes; /* with those of the functions that it calls */
    uint32_t parameter_bytes; /* each parameter is at the next multiple of its alignment */
} KernelNeeds;

/* The kernel's module must be loaded. Any thread may call this. */
KernelNeeds kernel_needs(PtxFunction *kernel);

typedef struct Launch Launch;

struct Launch {
    PtxFunction *kernel;
    uint32_t grid[3], block[3]; /* already checked against the device's limits */
    uint32_t dynamic_shared;
    const void *parameters;
    bool is_cooperative;
    uint32_t multiprocessors, resident_blocks; /* the second is for the whole device */

    bool checks_unwritten, checks_global_races; /* for --sanitize */

    /* These are called on any thread, but one at a time. */
    void (*found)(const Launch *launch, const Finding *finding);
    /* If set, it is called at the end for each instruction that ran. */
    void (*counted)(const Launch *launch, const SourceTrail *source, const Counts *counts);
    /* Called about ten times a second. */
    void (*progressed)(const Launch *launch, uint64_t finished_blocks);
    void *context;
};

/*
 * Runs the launch to its end, on this thread and on helpers. The result is always that of running
 * the blocks one after another. Returns the finding that ended it early, or FINDING_NONE. Only one
 * launch may run at a time.
 */
FindingKind launch_run(const Launch *launch);
