#include "simulator/check/traffic.h"

enum { SECTOR_SIZE = 32, BANKS = 32, WORD_SIZE = 4 };

/* Lists the different values of offset / unit. */
static unsigned list_units(const uint32_t *offsets, uint32_t mask, unsigned unit, uint32_t *units)
{
    unsigned count = 0;
    for (; mask != 0; mask &= mask - 1) {
        uint32_t value = offsets[__builtin_ctz(mask)] / unit;
        unsigned known = count;
        while (known > 0 && units[known - 1] != value)
            known--;
        if (known == 0)
            units[count++] = value;
    }
    return count;
}

Cost traffic_sectors(const uint32_t offsets[LANES], uint32_t mask, unsigned size)
{
    uint32_t units[LANES];
    unsigned bytes = list_units(offsets, mask, size, units) * size;
    return (Cost){list_units(offsets, mask, SECTOR_SIZE, units),
                  (bytes + SECTOR_SIZE - 1) / SECTOR_SIZE};
}

static bool neighbours_agree(const uint32_t *offsets, uint32_t mask, unsigned distance)
{
    for (unsigned lane = 0; lane < LANES; lane++)
        if ((mask >> lane & mask >> (lane ^ distance) & 1) &&
            offsets[lane] != offsets[lane ^ distance])
            return false;
    return true;
}

/* Wide accesses are served for a half or a quarter of the warp at a time. Twice as many lanes load
 * together when they come in pairs with the same address. */
Cost traffic_wavefronts(const uint32_t offsets[LANES], uint32_t mask, unsigned size, bool is_load)
{
    unsigned unit = size < WORD_SIZE ? WORD_SIZE : size;
    unsigned places = BANKS * WORD_SIZE / unit;
    unsigned together = places;
    if (is_load && unit > WORD_SIZE &&
        (neighbours_agree(offsets, mask, 1) || neighbours_agree(offsets, mask, 2)))
        together *= 2;
    Cost cost = {0};
    for (unsigned first = 0; first < LANES; first += together) {
        uint32_t part = mask & (uint32_t)((1ULL << together) - 1) << first;
        uint32_t units[LANES];
        uint8_t demand[BANKS] = {0};
        unsigned passes = 0;
        for (unsigned i = list_units(offsets, part, unit, units); i-- > 0;)
            if (++demand[units[i] % places] > passes)
                passes++;
        cost.actual += passes;
        cost.ideal += part != 0;
    }
    return cost;
}
