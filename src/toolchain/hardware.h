/* Looks for NVIDIA's hardware without its driver, which may be missing or broken. */
#pragma once

#include <glib.h>

/* FALSE proves nothing: under WSL, for one, only the driver knows of the GPU. */
gboolean hardware_shows_gpu(void);
