/* Logic, shifts, and fields of bits. */
#include "simulator/arithmetic/forms.h"

FAST(and_32, OF2(u32, u32, u32, (a & b)))
FAST(and_64, OF2(u64, u64, u64, (a & b)))
FAST(or_32, OF2(u32, u32, u32, a | b))
FAST(or_64, OF2(u64, u64, u64, a | b))
FAST(xor_32, OF2(u32, u32, u32, a ^ b))
FAST(xor_64, OF2(u64, u64, u64, a ^ b))
FAST(not_32, OF1(u32, u32, ~a))
FAST(not_64, OF1(u64, u64, ~a))
RARE(is_zero_16, OF1(u32, u16, a == 0))
RARE(is_zero_32, OF1(u32, u32, a == 0))
RARE(is_zero_64, OF1(u64, u64, a == 0))

/* Each bit of the result is the bit of `table` that the bits of a, b and c number. */
ALWAYS_INLINE u32 look_up(u32 a, u32 b, u32 c, u32 table)
{
    u32 result = 0;
    for (int row = 0; row < 8; row++)
        result |=
            -(table >> row & 1) & (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
    return result;
}

FAST(logic_3, OF4(u32, u32, u32, u32, u32, look_up(a, b, c, d)))

RARE(logic_3_and_test, {
    for (int lane = 0; lane < LANES; lane++) {
        u32 in[5];
        for (int i = 0; i < 5; i++)
            in[i] = (u32)read_lane(registers + slots[2 + i], 4, lane);
        const u32 result = look_up(in[0], in[1], in[2], in[3]), any = mask_if(result != 0);
        write_lane(registers + slots[0], 4, lane, result);
        write_lane(registers + slots[1], 4, lane,
                   (options & THEN) == THEN_AND ? any & in[4] : any | in[4]);
    }
})

/* Unlike C's, these shifts take any count. A field may reach past the top of its register. */
#define SHIFTS_AND_FIELDS(width, Bits, Signed)                                                     \
    ALWAYS_INLINE Bits left_##width(Bits a, Bits count)                                            \
    {                                                                                              \
        return count < (width) ? a << count : 0;                                                   \
    }                                                                                              \
    ALWAYS_INLINE Bits right_u##width(Bits a, Bits count)                                          \
    {                                                                                              \
        return count < (width) ? a >> count : 0;                                                   \
    }                                                                                              \
    ALWAYS_INLINE Signed right_s##width(Signed a, Bits count)                                      \
    {                                                                                              \
        return a >> MIN(count, (width)-1);                                                         \
    }                                                                                              \
    ALWAYS_INLINE Bits ones_##width(Bits count)                                                    \
    {                                                                                              \
        return ~left_##width(~(Bits)0, count);                                                     \
    }                                                                                              \
    ALWAYS_INLINE Bits field_u##width(Bits a, u32 start, u32 length)                               \
    {                                                                                              \
        return right_u##width(a, start) & ones_##width(length);                                    \
    }                                                                                              \
    ALWAYS_INLINE Signed field_s##width(Signed a, u32 start, u32 length)                           \
    {                                                                                              \
        const u32 unused = (width)-MIN(length, width);                                             \
        return right_s##width((Signed)left_##width(right_s##width(a, start), unused), unused);     \
    }                                                                                              \
    ALWAYS_INLINE Bits with_field_##width(Bits field, Bits a, u32 start, u32 length)               \
    {                                                                                              \
        return a ^ ((a ^ left_##width(field, start)) & left_##width(ones_##width(length), start)); \
    }

SHIFTS_AND_FIELDS(32, u32, s32)
SHIFTS_AND_FIELDS(64, u64, s64)

FAST(shift_left_32, OF2(u32, u32, u32, left_32(a, b)))
FAST(shift_left_64, OF2(u64, u64, u32, left_64(a, b)))
FAST(shift_right_u16, OF2(u32, u32, u32, right_u32(a & 0xffff, b)))
FAST(shift_right_s16, OF2(s32, s16, u32, right_s32(a, b)))
FAST(shift_right_u32, OF2(u32, u32, u32, right_u32(a, b)))
FAST(shift_right_s32, OF2(s32, s32, u32, right_s32(a, b)))
FAST(shift_right_u64, OF2(u64, u64, u32, right_u64(a, b)))
FAST(shift_right_s64, OF2(s64, s64, u32, right_s64(a, b)))

FAST(extract_u32, OF3(u32, u32, u32, u32, field_u32(a, b & 0xff, c & 0xff)))
FAST(extract_s32, OF3(s32, s32, u32, u32, field_s32(a, b & 0xff, c & 0xff)))
RARE(extract_u64, OF3(u64, u64, u32, u32, field_u64(a, b & 0xff, c & 0xff)))
RARE(extract_s64, OF3(s64, s64, u32, u32, field_s64(a, b & 0xff, c & 0xff)))
FAST(insert_32, OF4(u32, u32, u32, u32, u32, with_field_32(a, b, c & 0xff, d & 0xff)))
RARE(insert_64, OF4(u64, u64, u64, u32, u32, with_field_64(a, b, c & 0xff, d & 0xff)))

/* A count under .clamp or .wrap. */
ALWAYS_INLINE u32 limited(u32 count, uint32_t options)
{
    return MIN(count & (mask_if(options & CLAMP) | 31), 32);
}

ALWAYS_INLINE u32 funnel(u32 low, u32 high, u32 right_by)
{
    return right_u32(low, right_by) | left_32(high, 32 - right_by);
}

FAST(funnel_left, OF3(u32, u32, u32, u32, funnel(a, b, 32 - limited(c, options))))
FAST(funnel_right, OF3(u32, u32, u32, u32, funnel(a, b, limited(c, options))))
RARE(make_mask, OF2(u32, u32, u32, left_32(ones_32(limited(b, options)), limited(a, options))))
RARE(extend_u32, OF2(u32, u32, u32, field_u32(a, 0, limited(b, options))))
RARE(extend_s32, OF2(s32, s32, u32, field_s32(a, 0, limited(b, options))))

ALWAYS_INLINE u32 reversed(u32 a)
{
    a = (a & 0x55555555) << 1 | (a >> 1 & 0x55555555);
    a = (a & 0x33333333) << 2 | (a >> 2 & 0x33333333);
    a = (a & 0x0f0f0f0f) << 4 | (a >> 4 & 0x0f0f0f0f);
    return __builtin_bswap32(a);
}

/* The position of the highest bit that is set, or all ones. */
ALWAYS_INLINE u32 highest(u64 a, unsigned width, uint32_t options)
{
    if (a == 0)
        return UINT32_MAX;
    const u32 position = 63 - __builtin_clzll(a);
    return options & SHIFT_AMOUNT ? width - 1 - position : position;
}

/* The position of the nth set bit, counting up from `start`, or down if n is negative. */
static u32 nth_set(u32 mask, u32 start, s32 n)
{
    if (n == 0)
        return right_u32(mask, start) & 1 ? start : UINT32_MAX;
    const s32 step = n > 0 ? 1 : -1;
    for (u32 position = start; position < 32; position += step) {
        n -= mask >> position & 1 ? step : 0;
        if (n == 0)
            return position;
    }
    return UINT32_MAX;
}

FAST(count_ones_32, OF1(u32, u32, __builtin_popcount(a)))
FAST(count_ones_64, OF1(u32, u64, __builtin_popcountll(a)))
FAST(leading_zeros_32, OF1(u32, u32, a ? __builtin_clz(a) : 32))
RARE(leading_zeros_64, OF1(u32, u64, a ? __builtin_clzll(a) : 64))
FAST(reverse_32, OF1(u32, u32, reversed(a)))
RARE(reverse_64, OF1(u64, u64, (u64)reversed((u32)a) << 32 | reversed((u32)(a >> 32))))
RARE(find_highest_u32, OF1(u32, u32, highest(a, 32, options)))
RARE(find_highest_s32, OF1(u32, s32, highest(a < 0 ? ~a : a, 32, options)))
RARE(find_highest_u64, OF1(u32, u64, highest(a, 64, options)))
RARE(find_highest_s64, OF1(u32, s64, highest(a < 0 ? ~a : a, 64, options)))
RARE(find_nth_set, OF3(u32, u32, u32, s32, nth_set(a, b, c)))

/* Each four bits of `selectors` pick one of the eight bytes, or with their top bit, its sign. */
ALWAYS_INLINE u32 permuted(u32 a, u32 b, u32 selectors)
{
    u32 result = 0;
    for (int i = 0; i < 4; i++) {
        const u32 selector = selectors >> 4 * i;
        const u32 byte = (selector & 4 ? b : a) >> (selector & 3) * 8 & 0xff;
        result |= (selector & 8 ? -(byte >> 7) & 0xff : byte) << 8 * i;
    }
    return result;
}

/* A mode has four sets of selectors, of 16 bits each. */
#define PERMUTE_BY(sets) OF3(u32, u32, u32, u32, permuted(a, b, (u32)((u64)(sets) >> (c & 3) * 16)))

FAST(permute, OF3(u32, u32, u32, u32, permuted(a, b, c)))
RARE(permute_forward, PERMUTE_BY(0x6543543243213210))
RARE(permute_backward, PERMUTE_BY(0x0123701267015670))
RARE(replicate_8, PERMUTE_BY(0x3333222211110000))
RARE(replicate_16, PERMUTE_BY(0x3232101032321010))
RARE(clamp_left_edge, PERMUTE_BY(0x3333322232113210))
RARE(clamp_right_edge, PERMUTE_BY(0x3210221011100000))

const Form bit_forms[] = {
    {"and", {PRED | B16 | B32}, "0=00", and_32},
    {"and", {B64}, "0=00", and_64},
    {"or", {PRED | B16 | B32}, "0=00", or_32},
    {"or", {B64}, "0=00", or_64},
    {"xor", {PRED | B16 | B32}, "0=00", xor_32},
    {"xor", {B64}, "0=00", xor_64},
    {"not", {PRED | B16 | B32}, "0=0", not_32},
    {"not", {B64}, "0=0", not_64},
    {"cnot", {B16}, "0=0", is_zero_16},
    {"cnot", {B32}, "0=0", is_zero_32},
    {"cnot", {B64}, "0=0", is_zero_64},
    {"lop3", {B32}, "0=0000", logic_3},
    {"lop3.and|or", {B32}, "0p=0000p", logic_3_and_test},
    {"shl", {B16 | B32}, "0=0r", shift_left_32},
    {"shl", {B64}, "0=0r", shift_left_64},
    {"shr", {B16 | U16}, "0=0r", shift_right_u16},
    {"shr", {S16}, "0=0r", shift_right_s16},
    {"shr", {B32 | U32}, "0=0r", shift_right_u32},
    {"shr", {S32}, "0=0r", shift_right_s32},
    {"shr", {B64 | U64}, "0=0r", shift_right_u64},
    {"shr", {S64}, "0=0r", shift_right_s64},
    {"shf.l.clamp|wrap", {B32}, "0=000", funnel_left},
    {"shf.r.clamp|wrap", {B32}, "0=000", funnel_right},
    {"bfe", {U32}, "0=0rr", extract_u32},
    {"bfe", {S32}, "0=0rr", extract_s32},
    {"bfe", {U64}, "0=0rr", extract_u64},
    {"bfe", {S64}, "0=0rr", extract_s64},
    {"bfi", {B32}, "0=00rr", insert_32},
    {"bfi", {B64}, "0=00rr", insert_64},
    {"bmsk.clamp|wrap", {B32}, "0=00", make_mask},
    {"szext.clamp|wrap", {U32}, "0=0r", extend_u32},
    {"szext.clamp|wrap", {S32}, "0=0r", extend_s32},
    {"popc", {B32}, "r=0", count_ones_32},
    {"popc", {B64}, "r=0", count_ones_64},
    {"clz", {B32}, "r=0", leading_zeros_32},
    {"clz", {B64}, "r=0", leading_zeros_64},
    {"brev", {B32}, "0=0", reverse_32},
    {"brev", {B64}, "0=0", reverse_64},
    {"bfind.shiftamt?", {U32}, "r=0", find_highest_u32},
    {"bfind.shiftamt?", {S32}, "r=0", find_highest_s32},
    {"bfind.shiftamt?", {U64}, "r=0", find_highest_u64},
    {"bfind.shiftamt?", {S64}, "r=0", find_highest_s64},
    {"fns", {B32}, "0=000", find_nth_set},
    {"prmt", {B32}, "0=000", permute},
    {"prmt.f4e", {B32}, "0=000", permute_forward},
    {"prmt.b4e", {B32}, "0=000", permute_backward},
    {"prmt.rc8", {B32}, "0=000", replicate_8},
    {"prmt.rc16", {B32}, "0=000", replicate_16},
    {"prmt.ecl", {B32}, "0=000", clamp_left_edge},
    {"prmt.ecr", {B32}, "0=000", clamp_right_edge},
    {0},
};
