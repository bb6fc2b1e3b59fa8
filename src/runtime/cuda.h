/* The little of CUDA that the runtime uses, declared here so that cucell builds with no toolkit. */
#pragma once

/* The CUDA runtime's own function, whose calls are not watched. NULL when there is none. */
void *cuda_function(const char *name);
