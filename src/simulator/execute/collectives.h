/* Shuffles, votes and the other ops for which the lanes of a warp wait for each other. */
#pragma once

#include "simulator/state/state.h"

void collectives_set_handlers(Worker *worker);
/* Completes the op for the waiting lanes whose members have all come. False if there are none. */
bool collectives_resolve(Warp *warp);
/* The lanes that a waiting group needs. */
uint32_t collective_members(const Warp *warp, const Group *group);
