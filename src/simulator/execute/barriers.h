/* The barriers of a block. A thread that has ended counts as having arrived at all of them. */
#pragma once

#include "simulator/state/state.h"

/* For a warp none of whose lanes can run. Ends the launch unless they all wait at one barrier. */
void barrier_arrive(Warp *warp);
void barriers_note_ended_warp(Block *block);
/* Ends the launch if a thread of the block waits at a barrier. None of them can ever go on. */
void barriers_report_stuck(Block *block);
