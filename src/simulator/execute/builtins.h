/* The functions that PTX calls but does not define: printf, assert, malloc and free. */
#pragma once

#include "simulator/state/state.h"

const Op *builtin_call(Warp *warp, const Op *op);
