/* Moves, packing, and selection. */
#include "simulator/arithmetic/floats.h"

#include <string.h>

FAST(move_32, OF1(u32, u32, a))
FAST(move_64, OF1(u64, u64, a))
FAST(move_predicate, OF1(u32, u32, mask_if(a != 0)))

RARE(pack_2_of_8, OF2(u32, u8, u32, a | b << 8))
RARE(pack_4_of_8, OF4(u32, u8, u8, u8, u32, a | b << 8 | c << 16 | d << 24))
FAST(pack_2_of_16, OF2(u32, u32, u32, (a & 0xffff) | b << 16))
RARE(pack_4_of_16, OF4(u64, u16, u16, u16, u16, a | (u64)b << 16 | (u64)c << 32 | (u64)d << 48))
FAST(pack_2_of_32, OF2(u64, u32, u32, a | (u64)b << 32))

#define UNPACK(Whole, count, width)                                                                \
    {                                                                                              \
        Whole whole[LANES];                                                                        \
        memcpy(whole, registers + slots[count], sizeof whole);                                     \
        for (int part = 0; part < (count); part++) {                                               \
            u32 *results = (u32 *)(registers + slots[part]);                                       \
            EACH_LANE(lane)                                                                        \
                results[lane] = (u32)(whole[lane] >> part * (width));                              \
        }                                                                                          \
    }

RARE(unpack_2_of_8, UNPACK(u32, 2, 8))
RARE(unpack_4_of_8, UNPACK(u32, 4, 8))
FAST(unpack_2_of_16, UNPACK(u32, 2, 16))
RARE(unpack_4_of_16, UNPACK(u64, 4, 16))
FAST(unpack_2_of_32, UNPACK(u64, 2, 32))

static void move_vector(char *registers, const uint32_t *slots, PtxType type, int count)
{
    const size_t size = LANES * (ptx_type_size(type) == 8 ? sizeof(u64) : sizeof(u32));
    u64 copies[4][LANES];
    for (int i = 0; i < count; i++)
        memcpy(copies[i], registers + slots[count + i], size);
    for (int i = 0; i < count; i++)
        memcpy(registers + slots[i], copies[i], size);
}

RARE(move_2, { move_vector(registers, slots, type_in(options, 0), 2); })
RARE(move_4, { move_vector(registers, slots, type_in(options, 0), 4); })

FAST(select_32, OF3(u32, u32, u32, u32, blend(c, a, b)))
FAST(select_64, OF3(u64, u64, u64, s32, b ^ ((a ^ b) & (u64)(s64)c)))
RARE(select_32_by_integer, OF3(u32, u32, u32, s32, c >= 0 ? a : b))
RARE(select_64_by_integer, OF3(u64, u64, u64, s32, c >= 0 ? a : b))
RARE(select_32_by_float, OF3(u32, u32, u32, f32, flushed_if(options, c) >= 0 ? a : b))
RARE(select_64_by_float, OF3(u64, u64, u64, f32, flushed_if(options, c) >= 0 ? a : b))

const Form move_forms[] = {
    {"mov", {ANY16 | ANY32}, "0=0", move_32},
    {"mov", {ANY64}, "0=0", move_64},
    {"mov", {PRED}, "0=0", move_predicate},
    {"cvt", {INT64, INT64}, "0=1", move_64},
    {"cvt", {F32, F32}, "0=1", move_32},
    {"cvt", {F64, F64}, "0=1", move_64},
    {"mov", {B16}, "0=bb", pack_2_of_8},
    {"mov", {B32}, "0=bbbb", pack_4_of_8},
    {"mov", {B32}, "0=hh", pack_2_of_16},
    {"mov", {B64}, "0=hhhh", pack_4_of_16},
    {"mov", {B64}, "0=rr", pack_2_of_32},
    {"mov", {B16}, "bb=0", unpack_2_of_8},
    {"mov", {B32}, "bbbb=0", unpack_4_of_8},
    {"mov", {B32}, "hh=0", unpack_2_of_16},
    {"mov", {B64}, "hhhh=0", unpack_4_of_16},
    {"mov", {B64}, "rr=0", unpack_2_of_32},
    {"mov.v2", {ANY16 | ANY32 | ANY64}, "00=00", move_2},
    {"mov.v4", {ANY16 | ANY32}, "0000=0000", move_4},
    {"selp", {ANY16 | ANY32}, "0=00p", select_32},
    {"selp", {ANY64}, "0=00p", select_64},
    {"slct", {ANY16 | ANY32, S32}, "0=001", select_32_by_integer},
    {"slct", {ANY64, S32}, "0=001", select_64_by_integer},
    {"slct.ftz?", {ANY16 | ANY32, F32}, "0=001", select_32_by_float},
    {"slct.ftz?", {ANY64, F32}, "0=001", select_64_by_float},
    {0},
};
