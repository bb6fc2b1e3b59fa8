/* What a program was built from. With it, an unchanged cell needs neither the plan nor the cache.
 */
#pragma once

#include "compile/build.h"
#include "compile/tools/step.h"

struct BuildInputs {
    Hash key;
    Dependencies *dependencies;
    ToolEnv *tool_env;
};

/* Takes the outcome's dependencies. NULL when they cannot vouch for the program. */
BuildInputs *build_inputs_new(const BuildRequest *request, ToolEnv *tool_env, Outcome *outcome);
void build_inputs_free(BuildInputs *inputs);
/* Whether building `request` now would give the same program. */
gboolean build_inputs_hold(const BuildInputs *inputs, const BuildRequest *request);
