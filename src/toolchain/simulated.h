/* The device that the simulator presents, and what a build for it needs. No I/O. */
#pragma once

#include "toolchain/gpus.h"

/* 75 for sm_75, unless nvcc's `flags` or CUCELL_ARCH's `names` have only later architectures. */
int simulated_architecture(char *const *flags, char *const *names);
Machine *machine_simulated(int architecture);

/* What to add to nvcc's `flags`, so that a program holds the PTX and the lines that the simulator
 * reads. */
GStrv simulated_build_flags(char *const *flags, int architecture);
/* Those of them that choose no architecture. */
GStrv simulated_reading_flags(char *const *flags);
