/* Runs a block's warps by turns, each until it has to wait. */
#pragma once

#include "simulator/state/state.h"

/* Adds it to the worker's list. It can be started again and again within one launch. */
Block *block_new(Worker *worker);
void blocks_free(Worker *worker);
void block_start(Block *block, uint64_t number);
/* True when it has ended, and false when it seems to be waiting for another block. */
bool block_run(Block *block);
