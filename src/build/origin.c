#include "build/origin.h"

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
    gboolean choices[] = {request->needs_executable, request->keep_device_code};
    hash_add(&key, choices, sizeof choices);
    return key;
}

Origin *origin_new(const BuildRequest *request, Workshop *workshop, Outcome *outcome)
{
    if (dependencies_doubt(outcome->dependencies) != NULL)
        return NULL;
    Origin origin = {request_key(request), outcome->dependencies, workshop_ref(workshop)};
    outcome->dependencies = dependencies_new();
    return g_memdup2(&origin, sizeof origin);
}

void origin_free(Origin *origin)
{
    dependencies_free(origin->dependencies);
    workshop_unref(origin->workshop);
    g_free(origin);
}

gboolean origin_holds(const Origin *origin, const BuildRequest *request)
{
    return hash_equal(origin->key, request_key(request)) &&
           dependencies_find_change(origin->dependencies) == NULL;
}
