#include "compile/last_build.h"

#include "base/text.h"
#include "cell/source.h"

static Hash request_key(const BuildRequest *request)
{
    Hash key = {0};
    for (guint i = 0; i < request->sources->len; i++)
        source_hash(&key, request->sources->pdata[i]);
    hash_add_words(&key, request->flags);
    hash_add_words(&key, request->include_dirs);
    hash_add_words(&key, request->architectures);
    hash_add_words(&key, WORDS((char *)request->nvcc, (char *)request->cwd));
    hash_add_words(&key, request->env);
    int choices[] = {(int)request->wanted, request->keep_device_code};
    hash_add(&key, choices, sizeof choices);
    return key;
}

BuildInputs *build_inputs_new(const BuildRequest *request, ToolEnv *tool_env, Outcome *outcome)
{
    if (dependencies_doubt(outcome->dependencies) != NULL)
        return NULL;
    BuildInputs inputs = {request_key(request), outcome->dependencies, tool_env_ref(tool_env)};
    outcome->dependencies = dependencies_new();
    return g_memdup2(&inputs, sizeof inputs);
}

void build_inputs_free(BuildInputs *inputs)
{
    dependencies_free(inputs->dependencies);
    tool_env_unref(inputs->tool_env);
    g_free(inputs);
}

gboolean build_inputs_hold(const BuildInputs *inputs, const BuildRequest *request)
{
    return hash_equal(inputs->key, request_key(request)) &&
           dependencies_find_change(inputs->dependencies) == NULL;
}
