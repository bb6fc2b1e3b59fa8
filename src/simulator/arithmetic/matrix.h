/* The instructions in which a whole warp works on matrices: wmma.mma, mma and movmatrix. */
#pragma once

#include "simulator/arithmetic/arithmetic.h"

/* As arithmetic_choose(), but the caller checks the number of operands. */
bool matrix_choose(const PtxInstruction *instruction, Arithmetic *chosen);
