/* Looks up CUDA's functions at run time, so that cucell builds with no toolkit. */
#pragma once

#include <stdbool.h>

/* Whether the CUDA runtime is the simulator, which needs no driver. */
bool is_simulated(void);

/* Looks up a CUDA runtime function, bypassing cucell's wrappers. NULL when there is none. */
void *cuda_function(const char *name);

/* A function of the driver, whose failures never become the program's last error. NULL when the
 * driver is not loaded. */
void *driver_function(const char *name);
