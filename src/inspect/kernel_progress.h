/* Shows how far a slow kernel has got in the simulator. */
#pragma once

#include "base/status.h"

/* Takes one FRAME_PROGRESS payload, which may be any bytes at any alignment. */
void kernel_progress_show(StatusLine *line, const void *payload, gsize size);
