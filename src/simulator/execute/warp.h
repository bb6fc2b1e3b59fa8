/* Runs the lanes of one warp. Those that are furthest behind go first, so that they meet again. */
#pragma once

#include "simulator/state/state.h"

void warp_set_handlers(Worker *worker);
void warp_start(Warp *warp);
/* Runs until no group is ready. True if one has yielded, and so will be ready the next time. */
bool warp_run(Warp *warp);
