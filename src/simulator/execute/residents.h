/* Runs blocks that wait for each other, as those of a cooperative launch do. */
#pragma once

#include "simulator/state/state.h"

/* Runs the worker's block, which is waiting, and all later ones, as many at once as a GPU would. */
void residents_run(Worker *worker);
