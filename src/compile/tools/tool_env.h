/* The folders and variables that a build's tools run with. */
#pragma once

#include "base/hash.h"

/* Immutable and reference-counted, so it can be shared with work that outlasts a build. */
typedef struct {
    char *scratch;
    char *cache;
    gint64 cache_size;
    char *cwd;
    GStrv env;
    Hash key; /* a hash of `cwd` and of the variables that tools get */
} ToolEnv;

ToolEnv *tool_env_new(const char *scratch, const char *cache, gint64 cache_size, const char *cwd,
                      char *const *env);
/* A copy with the NAME=VALUE settings of a plan. */
ToolEnv *tool_env_with(const ToolEnv *base, char *const *variables);
ToolEnv *tool_env_ref(ToolEnv *tool_env);
void tool_env_unref(ToolEnv *tool_env);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ToolEnv, tool_env_unref)
