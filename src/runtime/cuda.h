/* The little of CUDA that the runtime uses, declared here so that cucell builds with no toolkit. */
#pragma once

/* The CUDA runtime's own function, whose calls are not watched. NULL when there is none. */
void *cuda_function(const char *name);

/* A function of the driver, whose failures never become the program's last error. NULL when the
 * driver is not loaded. */
void *driver_function(const char *name);
