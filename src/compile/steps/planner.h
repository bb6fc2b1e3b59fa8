/* Asks nvcc what it would do. */
#pragma once

#include "compile/tools/step.h"
#include "toolchain/plan.h"
#include "wire/shim.h"

/* Every source is compiled under this one name, so that all share their paused tools. */
#define UNIT "unit"
#define UNIT_OBJECT UNIT ".o"
#define PROGRAM "program"
#define PROGRAM_PATH (WORK_DIR "/" PROGRAM)

/* The plan that takes one unit in `language` to a program. NULL when nvcc refuses the flags. */
Plan *planner_plan(const Job *job, const Folder *folder, const char *nvcc, char *const *flags,
                   const char *language, Outcome *outcome);

/* Such as "sm_75". Empty when nvcc does not say. */
GStrv planner_architectures(const Job *job, const Folder *folder, const char *nvcc);
