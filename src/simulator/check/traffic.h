/* What one request to memory would cost a GPU. The offsets keep the addresses' low bits. */
#pragma once

#include <stdbool.h>

#include "simulator/arithmetic/lanes.h"

typedef struct {
    unsigned actual, ideal;
} Cost;

/* Global memory moves in sectors of 32 bytes. */
Cost traffic_sectors(const uint32_t offsets[LANES], uint32_t mask, unsigned size);
/* Shared memory has 32 banks, each of which gives one word in a pass. */
Cost traffic_wavefronts(const uint32_t offsets[LANES], uint32_t mask, unsigned size, bool is_load);
