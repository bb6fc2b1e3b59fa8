/* The table of %gpu_info. */
#pragma once

#include "cucell/events.h"
#include "toolchain/gpus.h"

void gpu_info_show(const Machine *machine, EventSink sink);
