/* Loads, stores and atomics. */
#pragma once

#include "simulator/state/state.h"

void access_set_handlers(Worker *worker);
