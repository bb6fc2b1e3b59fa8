/* What an engine does between cells: it gets compilers ready, compiles queued cells ahead, and
 * releases memory and the GPU when the notebook has been idle. */
#pragma once

#include "engine/state/state.h"

Prefetch *prefetch_new(Engine *engine);
void prefetch_start(Prefetch *prefetch);
void prefetch_prepare(Prefetch *prefetch);
void prefetch_free(Prefetch *prefetch);

void prefetch_begin_cell(Prefetch *prefetch, const char *code);
void prefetch_end_cell(Prefetch *prefetch, const Request *request);

void prefetch_expect(Prefetch *prefetch, const char *code);
void prefetch_forget_expected(Prefetch *prefetch);
