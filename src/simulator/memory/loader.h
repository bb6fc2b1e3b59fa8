/* Gives the variables and functions of a program's modules their addresses and definitions. */
#pragma once

#include "simulator/ptx/ptx.h"

/* What a function pointer points to, or NULL. Any thread may call these during a launch. */
PtxFunction *loader_function_at(uint64_t address);
/* The functions of all modules whose address is in a variable's initial value. Ends with NULL. */
PtxFunction *const *loader_functions_in_tables(void);
