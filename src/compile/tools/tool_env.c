#include "compile/tools/tool_env.h"

#include <string.h>

#include "base/files.h"
#include "base/text.h"
#include "sys/sweep.h"
#include "wire/shim.h"

/* Variables that differ between kernels and terminals. They are hidden from the tools, so cache
 * keys can leave them out. */
static gboolean is_passing_variable(const char *entry)
{
    return text_matches(entry, "\\A((JPY|JUPYTER\\w*?|CUCELL|SSH|VSCODE|TMUX|PYDEVD|SLURM)_\\w*|_|"
                               "PWD|OLDPWD|SHLVL|TERM|COLUMNS|LINES|"
                               "TMPDIR|DISPLAY|XDG_SESSION_ID|INVOCATION_ID|CUDA_VISIBLE_DEVICES|"
                               "GCC_COLORS|CLICOLOR\\w*|LANGUAGE)=");
}

static int compare_entries(gconstpointer a, gconstpointer b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static ToolEnv *tool_env_take(const char *scratch, const char *cache, gint64 cache_size,
                              const char *cwd, GStrv env, Hash key)
{
    ToolEnv *tool_env = g_atomic_rc_box_new(ToolEnv);
    *tool_env = (ToolEnv){g_strdup(scratch), g_strdup(cache), cache_size, g_strdup(cwd), env, key};
    return tool_env;
}

ToolEnv *tool_env_new(const char *scratch, const char *cache, gint64 cache_size, const char *cwd,
                      char *const *env)
{
    GPtrArray *kept = words_new();
    for (; *env != NULL; env++)
        if (!is_passing_variable(*env))
            words_add(kept, *env);
    g_ptr_array_sort(kept, compare_entries);
    GStrv tools_env = words_finish(kept);

    g_autofree char *shim = installed_path("libcucell-shim.so");
    Hash key = {0};
    hash_add_text(&key, CUCELL_VERSION);
    hash_add_text(&key, shim);
    hash_add_text(&key, cwd);
    hash_add_words(&key, tools_env);

    /* The loader splits LD_PRELOAD at spaces, so the shim is named through a link. */
    g_autofree char *link = g_build_filename(scratch, "shim.so", NULL);
    (void)!symlink(shim, link);
    g_autofree char *preload = g_strjoin(":", strpbrk(shim, " :") != NULL ? link : shim,
                                         env_get(tools_env, "LD_PRELOAD"), NULL);
    tools_env = g_environ_setenv(tools_env, "LD_PRELOAD", preload, TRUE);
    tools_env = g_environ_setenv(tools_env, "TMPDIR", WORK_DIR, TRUE);
    /* Compilers fault in hundreds of megabytes, which is much quicker in huge pages. */
    tools_env = g_environ_setenv(tools_env, "GLIBC_TUNABLES", "glibc.malloc.hugetlb=1", FALSE);
    /* Their messages are parsed, so they must be in English. */
    tools_env = g_environ_setenv(tools_env, "LANGUAGE", "C", TRUE);
    tools_env = g_environ_setenv(tools_env, OWNER_VARIABLE, scratch, TRUE);
    return tool_env_take(scratch, cache, cache_size, cwd, tools_env, key);
}

ToolEnv *tool_env_with(const ToolEnv *base, char *const *variables)
{
    Hash key = base->key;
    hash_add_words(&key, variables);
    GStrv env = g_strdupv(base->env);
    for (; *variables != NULL; variables++) {
        g_auto(GStrv) parts = g_strsplit(*variables, "=", 2);
        env = g_environ_setenv(env, parts[0], parts[1], TRUE);
    }
    return tool_env_take(base->scratch, base->cache, base->cache_size, base->cwd, env, key);
}

ToolEnv *tool_env_ref(ToolEnv *tool_env)
{
    return g_atomic_rc_box_acquire(tool_env);
}

static void tool_env_clear(gpointer data)
{
    ToolEnv *tool_env = data;
    g_free(tool_env->scratch);
    g_free(tool_env->cache);
    g_free(tool_env->cwd);
    g_strfreev(tool_env->env);
}

void tool_env_unref(ToolEnv *tool_env)
{
    g_atomic_rc_box_release_full(tool_env, tool_env_clear);
}
