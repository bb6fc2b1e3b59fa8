/* The ops that decide where lanes go next: branches, calls and exits. */
#pragma once

#include "simulator/execute/state.h"

void control_set_handlers(Worker *worker);
