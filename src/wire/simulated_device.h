/* The device that the simulator presents. The engine describes it from the same numbers. */
#pragma once

#include <stdint.h>

#include "wire/gpu_report.h"
#include "wire/occupancy.h"

#define SIMULATED_DEVICE_NAME "cucell CPU simulator"

enum { SIMULATED_ARCHITECTURE = 75 }; /* a T4's, unless another is chosen */

/* The limits of one multiprocessor. For an unknown architecture, those of the last before it. */
const Multiprocessor *simulated_multiprocessor(int architecture);

/*
 * The limits of a block and a multiprocessor follow the architecture. The rest are a T4's, except
 * that the device never has more than three quarters of this machine's memory.
 */
int64_t simulated_value(int architecture, GpuValue value);
