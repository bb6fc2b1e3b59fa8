/* Loads, stores and atomics. */
#pragma once

#include "simulator/execute/state.h"

void access_set_handlers(Worker *worker);
