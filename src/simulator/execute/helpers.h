/* The threads that share a launch's blocks with the one that asked for it. */
#pragma once

#include "simulator/state/state.h"

typedef void (*HelperJob)(Worker *worker, Grid *grid);

/* Runs the job on this thread, and on helpers if it turns out to be long enough. */
void helpers_share(Grid *grid, HelperJob job);
/* Called now and then. Takes the turn if it has come, calls for help, and reports progress. */
void helpers_poll(Worker *worker);
unsigned helpers_worker_count(void);
