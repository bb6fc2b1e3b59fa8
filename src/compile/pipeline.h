/* The two ways to carry out a build: step by step, or by handing it to nvcc. Both leave PROGRAM in
 * the build's folder, and set `build->program` when there is one. */
#pragma once

#include "compile/build.h"
#include "compile/tools/step.h"
#include "toolchain/plan.h"

typedef struct {
    const Job *job; /* with the user's environment, not yet the plan's */
    const BuildRequest *request;
    char *const *flags;
    const Plan *plan; /* for a .cu file */
    Build *build;
} Pipeline;

gboolean pipeline_run_steps(const Pipeline *pipeline, Outcome *outcome);
void pipeline_prepare(const Pipeline *pipeline);
gboolean pipeline_run_nvcc(const Pipeline *pipeline, Outcome *outcome);
/* Has plain nvcc write the file at `path`, exactly as the flags ask. */
gboolean pipeline_write_file(const Pipeline *pipeline, const char *path, Outcome *outcome);

/* Moves the .ptx and .cubin files of `folder` into the build. */
void pipeline_keep_device_code(Build *build, const Folder *folder);
