#include "simulator/arithmetic/shapes.h"

#include <pthread.h>
#include <string.h>

enum { HALVES = F16 | BF16 };

/*
 * The row and the column of A, of B and of C, bit by bit from the lowest. A letter is a bit of the
 * lane's number, and a digit a bit of the element's. PTX defines these for mma. Those of wmma are
 * an H200's.
 */
static const struct {
    const char *opcode, *name;
    uint32_t types;
    const char *bits[MATRICES][2];
} shapes[] = {
    {"wmma", "m16n16k16", HALVES, {{"cde1", "0ab2"}, {"0ab1", "cde2"}, {"cde1", "0ab2"}}},
    {"wmma", "m32n8k16", HALVES, {{"cde13", "0ab2"}, {"0ab1", "cde"}, {"cde12", "0ab"}}},
    {"wmma", "m8n32k16", HALVES, {{"cde", "0ab1"}, {"0ab2", "cde13"}, {"0ab", "cde12"}}},
    {"wmma", "m16n16k16", INT8, {{"cde2", "01ab"}, {"01ab", "cde2"}, {"cde1", "0ab2"}}},
    {"wmma", "m32n8k16", INT8, {{"cde23", "01ab"}, {"01ab", "cde"}, {"cde12", "0ab"}}},
    {"wmma", "m8n32k16", INT8, {{"cde", "01ab"}, {"01ab", "cde23"}, {"0ab", "cde12"}}},
    {"wmma", "m16n16k8", TF32, {{"cde0", "ab1"}, {"ab0", "cde1"}, {"cde1", "0ab2"}}},
    {"wmma", "m8n8k4", F64, {{"cde", "ab"}, {"ab", "cde"}, {"cde", "0ab"}}},
    {"mma", "m16n8k8", HALVES, {{"cde1", "0ab"}, {"0ab", "cde"}, {"cde1", "0ab"}}},
    {"mma", "m16n8k16", HALVES, {{"cde1", "0ab2"}, {"0ab1", "cde"}, {"cde1", "0ab"}}},
    {"mma", "m8n8k16", INT8, {{"cde", "01ab"}, {"01ab", "cde"}, {"cde", "0ab"}}},
    {"mma", "m16n8k16", INT8, {{"cde2", "01ab"}, {"01ab", "cde"}, {"cde1", "0ab"}}},
    {"mma", "m16n8k32", INT8, {{"cde2", "01ab3"}, {"01ab2", "cde"}, {"cde1", "0ab"}}},
    {"mma", "m8n8k4", F64, {{"cde", "ab"}, {"ab", "cde"}, {"cde", "0ab"}}},
    {"mma", "m16n8k4", TF32 | F64, {{"cde0", "ab"}, {"ab", "cde"}, {"cde1", "0ab"}}},
    {"mma", "m16n8k8", TF32 | F64, {{"cde0", "ab1"}, {"ab0", "cde"}, {"cde1", "0ab"}}},
    {"mma", "m16n8k16", F64, {{"cde0", "ab12"}, {"ab01", "cde"}, {"cde1", "0ab"}}},
};

static Layout layouts[COUNT_OF(shapes)][MATRICES];

static int coordinate(const char *bits, int lane, int element)
{
    int value = 0;
    for (int i = 0; bits[i]; i++)
        value |= ((bits[i] >= 'a' ? lane >> (bits[i] - 'a') : element >> (bits[i] - '0')) & 1) << i;
    return value;
}

static void lay_out(Layout *layout, const char *row, const char *column)
{
    layout->rows = 1 << strlen(row);
    layout->columns = 1 << strlen(column);
    layout->element_count = layout->rows * layout->columns / LANES;
    for (int element = 0; element < layout->element_count; element++)
        for (int lane = 0; lane < LANES; lane++)
            layout->positions[element][lane] = coordinate(row, lane, element) * layout->columns +
                                               coordinate(column, lane, element);
}

static void lay_out_all(void)
{
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        for (Matrix matrix = MATRIX_A; matrix < MATRICES; matrix++)
            lay_out(&layouts[i][matrix], shapes[i].bits[matrix][0], shapes[i].bits[matrix][1]);
}

int shape_take(Modifiers *modifiers, PtxType type)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, lay_out_all);
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        if (modifiers_opcode_is(modifiers, shapes[i].opcode) &&
            (type == PTX_NO_TYPE || is_among(type, shapes[i].types)) &&
            modifiers_take(modifiers, shapes[i].name))
            return (int)i;
    return -1;
}

const Layout *shape_layouts(int shape)
{
    return layouts[shape];
}

int shape_register_count(int shape, Matrix matrix, PtxType type)
{
    const bool repeats =
        type == PTX_F16 && matrix != MATRIX_C && strcmp(shapes[shape].opcode, "wmma") == 0;
    return (repeats ? MAX_ELEMENTS : layouts[shape][matrix].element_count) /
           elements_per_register(type);
}

static void spread(Fragment *fragment, const Layout *layout, bool is_by_rows)
{
    fragment->default_stride = is_by_rows ? layout->columns : layout->rows;
    for (int i = 0; i < fragment->register_count * fragment->elements_per_register; i++)
        for (int lane = 0; lane < LANES; lane++) {
            const int position = layout->positions[i % layout->element_count][lane];
            const int row = position / layout->columns, column = position % layout->columns;
            const int holder = i / fragment->elements_per_register;
            const int part = i % fragment->elements_per_register;
            fragment->elements[holder][part][lane].line = is_by_rows ? row : column;
            fragment->elements[holder][part][lane].position = is_by_rows ? column : row;
        }
}

static PtxSpace take_space(Modifiers *modifiers)
{
    const int space = modifiers_take_one_of(modifiers, "global shared shared::cta");
    return space < 0 ? PTX_GENERIC : space == 0 ? PTX_GLOBAL : PTX_SHARED;
}

bool arithmetic_fragment(const PtxInstruction *instruction, Fragment *fragment)
{
    Modifiers modifiers = modifiers_of(instruction->name);
    const bool is_store = modifiers_take(&modifiers, "store") && modifiers_take(&modifiers, "d");
    const int matrix = is_store ? MATRIX_C
                       : modifiers_take(&modifiers, "load")
                           ? modifiers_take_one_of(&modifiers, "a b c")
                           : -1;
    const PtxType type = modifiers_take_type(&modifiers);
    const bool type_fits =
        matrix == MATRIX_C ? is_among(type, F16 | F32 | S32 | F64) : type != PTX_NO_TYPE;
    const int shape = shape_take(&modifiers, matrix == MATRIX_C ? PTX_NO_TYPE : type);
    const int order = modifiers_take_one_of(&modifiers, "row col");
    const PtxSpace space = take_space(&modifiers);
    modifiers_take(&modifiers, "aligned");
    if (matrix < 0 || !type_fits || shape < 0 || order < 0 || !modifiers_take(&modifiers, "sync") ||
        modifiers.left)
        return false;
    *fragment = (Fragment){
        .register_count = shape_register_count(shape, matrix, type),
        .elements_per_register = elements_per_register(type),
        .element_size = ptx_type_size(type),
        .space = space,
        .is_store = is_store,
    };
    spread(fragment, &layouts[shape][matrix], order == 0);
    return true;
}
