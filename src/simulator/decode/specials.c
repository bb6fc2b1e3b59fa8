/* PTX's special registers. */
#include <string.h>

#include "simulator/decode/draft.h"

static const struct {
    const char *name;
    PresetKind kind;
    uint64_t value;
} specials[] = {
    {"%tid.x", PRESET_THREAD, 0},
    {"%tid.y", PRESET_THREAD, 1},
    {"%tid.z", PRESET_THREAD, 2},
    {"%ntid.x", PRESET_BLOCK_SIZE, 0},
    {"%ntid.y", PRESET_BLOCK_SIZE, 1},
    {"%ntid.z", PRESET_BLOCK_SIZE, 2},
    {"%ctaid.x", PRESET_BLOCK, 0},
    {"%ctaid.y", PRESET_BLOCK, 1},
    {"%ctaid.z", PRESET_BLOCK, 2},
    {"%nctaid.x", PRESET_GRID_SIZE, 0},
    {"%nctaid.y", PRESET_GRID_SIZE, 1},
    {"%nctaid.z", PRESET_GRID_SIZE, 2},
    {"%warpid", PRESET_WARP, 0},
    {"%nwarpid", PRESET_CONSTANT, 32},
    {"%lanemask_lt", PRESET_LANE_MASK, 1},
    {"%lanemask_eq", PRESET_LANE_MASK, 2},
    {"%lanemask_le", PRESET_LANE_MASK, 3},
    {"%lanemask_gt", PRESET_LANE_MASK, 4},
    {"%lanemask_ge", PRESET_LANE_MASK, 6},
    {"%smid", PRESET_MULTIPROCESSOR, 0},
    {"%nsmid", PRESET_MULTIPROCESSORS, 0},
    {"%dynamic_smem_size", PRESET_DYNAMIC_SHARED, 0},
    {"%total_smem_size", PRESET_TOTAL_SHARED, 0},
    /* Cooperative groups find the grid's barrier through these. */
    {"%envreg1", PRESET_WORKSPACE, 32},
    {"%envreg2", PRESET_WORKSPACE, 0},
};

static Value read_clock(Draft *draft, bool wants_high_half)
{
    Value time = draft_temporary(draft, true);
    draft_add(draft, OP_CLOCK, 1, VALUES(time));
    if (!wants_high_half)
        return time;
    return draft_compute(
        draft, "shr.u64",
        VALUES(draft_temporary(draft, true), time, draft_constant(draft, 32, false)));
}

Value special_read(Draft *draft, const char *name)
{
    for (size_t i = 0; i < sizeof specials / sizeof *specials; i++)
        if (strcmp(name, specials[i].name) == 0)
            return draft_preset(draft, (Preset){specials[i].kind, .value = specials[i].value});
    if (strcmp(name, "%laneid") == 0) {
        uint8_t lanes[LANES];
        for (int lane = 0; lane < LANES; lane++)
            lanes[lane] = (uint8_t)lane;
        return draft_table(draft, lanes);
    }
    if (strstr(name, "%clock") == name || strstr(name, "%globaltimer") == name)
        return read_clock(draft, strstr(name, "_hi") != NULL);
    if (strcmp(name, "%reserved_smem_offset_1") == 0) {
        draft->routine->uses_reserved_shared = true;
        return draft_constant(draft, SHARED_ADDRESS(RESERVED_ARRAY), false);
    }
    draft->refused = name;
    return draft_temporary(draft, false);
}
