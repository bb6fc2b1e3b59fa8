#include <string.h>

#include "simulator/ptx/ptx.h"

static const struct {
    char name[7];
    uint8_t size;
} types[] = {
    [PTX_NO_TYPE] = {"", 0},      [PTX_PRED] = {"pred", 4},   [PTX_B8] = {"b8", 1},
    [PTX_B16] = {"b16", 2},       [PTX_B32] = {"b32", 4},     [PTX_B64] = {"b64", 8},
    [PTX_B128] = {"b128", 16},    [PTX_U8] = {"u8", 1},       [PTX_U16] = {"u16", 2},
    [PTX_U32] = {"u32", 4},       [PTX_U64] = {"u64", 8},     [PTX_S8] = {"s8", 1},
    [PTX_S16] = {"s16", 2},       [PTX_S32] = {"s32", 4},     [PTX_S64] = {"s64", 8},
    [PTX_F16] = {"f16", 2},       [PTX_F16X2] = {"f16x2", 4}, [PTX_BF16] = {"bf16", 2},
    [PTX_BF16X2] = {"bf16x2", 4}, [PTX_TF32] = {"tf32", 4},   [PTX_F32] = {"f32", 4},
    [PTX_F64] = {"f64", 8},
};

unsigned ptx_type_size(PtxType type)
{
    return types[type].size;
}

bool ptx_type_is_signed(PtxType type)
{
    return type >= PTX_S8 && type <= PTX_S64;
}

bool ptx_type_is_float(PtxType type)
{
    return type >= PTX_F16 && type <= PTX_F64;
}

PtxType ptx_type_named(const char *name, size_t length)
{
    if (length >= sizeof types->name)
        return PTX_NO_TYPE;
    for (PtxType type = PTX_PRED; type < sizeof types / sizeof *types; type++)
        if (types[type].name[length] == '\0' && memcmp(types[type].name, name, length) == 0)
            return type;
    return PTX_NO_TYPE;
}
