/* Finds the memory that an address is in, and reports an address that is in none. */
#pragma once

#include "simulator/state/state.h"

typedef struct {
    const Op *op;
    unsigned lane;
    uint64_t address; /* generic */
    unsigned size, alignment;
    bool is_write;
} Reach;

/* Returns only if the access is allowed. */
Area area_find(Warp *warp, const Reach *reach);
/* Completes the area of a load, a store or an atomic, and keeps it for the op's next time. */
void area_remember(Warp *warp, const Op *op, Area *area);
/* Fills in the address and the memory that it is in or near. */
void area_describe(const Warp *warp, const Reach *reach, Finding *finding);
/* Of a load, a store or an atomic. */
Reach reach_of(const Warp *warp, const Op *op, unsigned lane);
