/* What an engine does between cells: it gets compilers ready, compiles queued cells ahead, and
 * releases memory and the GPU when the notebook has been idle. */
#pragma once

#include "engine/state.h"

Keeper *keeper_new(Engine *engine);
void keeper_start(Keeper *keeper);
void keeper_prepare(Keeper *keeper);
void keeper_free(Keeper *keeper);

void keeper_begin_cell(Keeper *keeper, const char *code);
void keeper_end_cell(Keeper *keeper, const Request *request);

void keeper_expect(Keeper *keeper, const char *code);
void keeper_forget_expected(Keeper *keeper);
