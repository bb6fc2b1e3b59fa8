/* Decodes a function, by taking it through all the passes. */
#pragma once

#include "simulator/decode/ops.h"

/* Decodes the function the first time. Only kernel.c calls these, under its lock. */
Routine *routine_of(PtxFunction *function);
uint32_t routine_op_total(void);
