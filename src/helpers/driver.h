/* The NVIDIA driver, loaded at run time. */
#pragma once

#include <stdbool.h>

/* Creates the context that the CUDA runtime will use on the first GPU, unless that GPU takes only
 * one. */
bool driver_hold_context(void);
/* Gives the context up, and returns false, when the GPU is short of memory. */
bool driver_keep_context_if_roomy(void);

void driver_print_report(bool with_free_memory);
