#include "compile/tools/step.h"

#include <fcntl.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "sys/sweep.h"
#include "wire/shim.h"

/* These differ between kernels and terminals. Tools do not get them, so keys can leave them out. */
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

Outcome outcome_new(void)
{
    return (Outcome){g_string_new(NULL), dependencies_new(), NULL};
}

void outcome_clear(Outcome *outcome)
{
    g_string_free(outcome->log, TRUE);
    dependencies_free(outcome->dependencies);
    g_clear_error(&outcome->error);
}

void outcome_merge(Outcome *into, const Outcome *from)
{
    g_string_append(into->log, from->log->str);
    dependencies_merge(into->dependencies, from->dependencies);
    if (into->error == NULL && from->error != NULL)
        into->error = g_error_copy(from->error);
}

static int create_beside(const Folder *folder, const Step *step, const char *suffix)
{
    g_autofree char *name = g_strconcat(step->name, suffix, NULL);
    return openat(folder->fd, name, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0600);
}

static GBytes *read_beside(const Folder *folder, const Step *step, const char *suffix)
{
    g_autofree char *name = g_strconcat(step->name, suffix, NULL);
    return folder_read(folder, name);
}

Process *step_start(const Job *job, const Folder *folder, const Step *step, char *const *env,
                    int control, GError **error)
{
    g_auto(Fd) log = create_beside(folder, step, ".log");
    g_auto(Fd) trace = create_beside(folder, step, ".trace");
    if (log < 0 || trace < 0) {
        fail_errno(error, "Cannot write to %s", folder->path);
        return NULL;
    }
    FdMapping fds[] = {{log, STDOUT_FILENO},
                       {log, STDERR_FILENO},
                       {folder->fd, WORK_FD},
                       {trace, TRACE_FD},
                       {control, CONTROL_FD}};
    ProcessSpec spec = {
        step->argv, env, job->tool_env->cwd, fds, G_N_ELEMENTS(fds) - (control < 0), job->niceness};
    return process_spawn(&spec, error);
}

/* The lookup of the tool itself happens here, out of the shim's sight. */
static GBytes *trace_lookup(const char *tool, char *const *env)
{
    GString *records = g_string_new(NULL);
    g_autofree char *found = program_find(tool, env);
    g_string_append_printf(records, "%c%s%c", TRACE_FOUND, found != NULL ? found : tool, '\0');
    const char *search_path = strchr(tool, '/') == NULL ? env_get(env, "PATH") : NULL;
    g_auto(GStrv) folders = g_strsplit(search_path != NULL ? search_path : "", ":", -1);
    for (char **folder = folders; *folder != NULL; folder++) {
        g_autofree char *path = g_build_filename(*folder, tool, NULL);
        if (g_strcmp0(path, found) == 0)
            break;
        g_string_append_printf(records, "%c%s%c",
                               access(path, F_OK) == 0 ? TRACE_FOUND : TRACE_ABSENT, path, '\0');
    }
    return g_string_free_to_bytes(records);
}

void step_collect(const Job *job, const Folder *folder, const Step *step, struct timespec started,
                  const Dependencies *known, Outcome *outcome)
{
    const ToolEnv *tool_env = job->tool_env;
    g_autoptr(GBytes) log = read_beside(folder, step, ".log");
    if (log != NULL && g_bytes_get_size(log) > 0) {
        g_autofree char *text =
            g_utf8_make_valid(g_bytes_get_data(log, NULL), (gssize)g_bytes_get_size(log));
        g_autofree char *stable = text_replace(text, folder->path, WORK_DIR);
        g_string_append(outcome->log, stable);
    }
    g_autoptr(GBytes) trace = read_beside(folder, step, ".trace");
    g_autoptr(GBytes) lookup = trace_lookup(step->argv[0], tool_env->env);
    dependencies_add_trace(outcome->dependencies, trace, started, tool_env->cwd, tool_env->scratch,
                           known);
    dependencies_add_trace(outcome->dependencies, lookup, started, tool_env->cwd, tool_env->scratch,
                           known);
}

static gboolean await_tool(const Job *job, const Process *process, const Step *step,
                           Outcome *outcome)
{
    if (!cancel_wait_readable(job->cancel, process_exit_fd(process), WAIT_FOREVER))
        return cancel_check(job->cancel, &outcome->error);
    ExitStatus status = process_status(process);
    if (status.signal != 0)
        return fail(&outcome->error, ERROR_SYSTEM, "%s was ended by a signal (%s).", step->argv[0],
                    g_strsignal(status.signal));
    return status.code == 0;
}

gboolean step_run(const Job *job, const Folder *folder, const Step *step, Outcome *outcome)
{
    if (!cancel_check(job->cancel, &outcome->error))
        return FALSE;
    gint64 began = step_log_begin(job->step_log, step->stage);
    struct timespec started = dependencies_clock();
    g_autoptr(Process) process =
        step_start(job, folder, step, job->tool_env->env, -1, &outcome->error);
    gboolean succeeded = process != NULL && await_tool(job, process, step, outcome);
    if (outcome->error == NULL)
        step_collect(job, folder, step, started, NULL, outcome);
    step_log_end(job->step_log, step->stage, began, outcome->error != NULL ? ", stopped" : "");
    return succeeded;
}
