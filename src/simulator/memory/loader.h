/* Gives the variables and functions of a program's modules their addresses and definitions. */
#pragma once

#include "simulator/ptx/ptx.h"

/* What a function pointer points to, or NULL. Any thread may call these during a launch. */
PtxFunction *loader_function_at(uint64_t address);
/* The functions of all modules whose address is in a variable's initial value. Ends with NULL. */
PtxFunction *const *loader_functions_in_tables(void);

/*
 * The rest is for the runtime's API, and for one thread at a time.
 */

/* Links the modules with each other, and places their variables. False if there is no room. */
bool loader_load(PtxModule *const *modules, size_t count);
/* Gives every variable its initial value again. */
void loader_reset(void);
