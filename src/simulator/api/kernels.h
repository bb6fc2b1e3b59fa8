/* What a kernel needs of the device. */
#pragma once

#include "simulator/api/registry.h"

unsigned kernel_bound_on_threads(const Kernel *kernel); /* from __launch_bounds__, or the device */
bool kernel_has_registers_for(const Kernel *kernel, unsigned threads);
int kernel_blocks_per_multiprocessor(const Kernel *kernel, int threads, size_t dynamic_shared);
/* Where a parameter goes, given where the one before it ended. */
uint64_t kernel_place_parameter(const PtxVariable *parameter, uint64_t end_of_last);
