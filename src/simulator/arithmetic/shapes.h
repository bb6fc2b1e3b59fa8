/* How a warp holds the matrices of D = A * B + C. D is held as C is. */
#pragma once

#include "simulator/arithmetic/forms.h"
#include "simulator/ptx/modifiers.h"

typedef enum { MATRIX_A, MATRIX_B, MATRIX_C, MATRICES } Matrix;

enum { MAX_ELEMENTS = 16 };

typedef struct {
    int rows, columns;
    int element_count; /* in each lane */
    /* Of each element in each lane: row * columns + column. */
    uint16_t positions[MAX_ELEMENTS][LANES];
} Layout;

/*
 * Takes a shape such as m16n8k16 from an instruction's modifiers, and returns its number, or -1.
 * `type` is that of A and B, or PTX_NO_TYPE if only C matters.
 */
int shape_take(Modifiers *modifiers, PtxType type);

/* One for each Matrix, of a shape that shape_take() has returned. */
const Layout *shape_layouts(int shape);

/* wmma's fragments of halves are larger than their layouts: the elements repeat. */
int shape_register_count(int shape, Matrix matrix, PtxType type);

ALWAYS_INLINE int elements_per_register(PtxType type)
{
    return is_among(type, INT8) ? 4 : is_among(type, F16 | BF16) ? 2 : 1;
}
