/* Keeps the `written` bits of allocations up to date through copies and memsets. */
#pragma once

#include "simulator/memory/allocations.h"

/* Either allocation may be NULL, for ordinary memory or a memset's value. Those count as written.
 */
void written_copy(const Allocation *target, uint64_t to, const Allocation *source, uint64_t from,
                  uint64_t size);
