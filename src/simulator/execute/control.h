/* The ops that decide where lanes go next: branches, calls and exits. */
#pragma once

#include "simulator/state/state.h"

void control_set_handlers(Worker *worker);
