/* The table of %gpu_info. */
#pragma once

#include "cucell/events.h"
#include "toolchain/gpus.h"

/* Each device's column is headed by `noun`, its number and its name. */
void gpu_info_show(const Machine *machine, const char *title, const char *noun, EventSink sink);
/* "Tesla T4, sm_75, 15 GiB". */
char *gpu_summary(const Gpu *gpu);
