#include <stdlib.h>
#include <string.h>

#include "base/emit.h"
#include "base/error.h"
#include "base/sweep.h"
#include "base/text.h"
#include "cell/lexer.h"
#include "engine/commands.h"
#include "engine/keeper.h"
#include "engine/limiter.h"
#include "toolchain/gpus.h"

#define DEFAULT_GROUPS_ROOT "cuda_groups"

Engine *engine_new(void)
{
    Engine *engine = g_new0(Engine, 1);
    engine->groups = groups_new();
    engine->runners = runners_new();
    engine->input = input_new();
    engine->assistant = assistant_new();
    engine->shared_scratches =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)scratch_free);
    engine->cwd = g_get_current_dir();
    engine->env = g_get_environ();
    engine->machines =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)machine_unref);
    return engine;
}

void engine_free(Engine *engine)
{
    g_clear_pointer(&engine->keeper, keeper_free);
    g_clear_pointer(&engine->builder, builder_free);
    runners_free(engine->runners);
    g_clear_pointer(&engine->scratch, scratch_free);
    g_hash_table_unref(engine->shared_scratches);
    groups_free(engine->groups);
    input_free(engine->input);
    assistant_free(engine->assistant);
    g_free(engine->cwd);
    g_free(engine->previous_cwd);
    g_strfreev(engine->env);
    flags_clear(&engine->defaults);
    g_free(engine->groups_root);
    g_free(engine->toolkit_include);
    g_free(engine->cuda_runtime);
    g_hash_table_unref(engine->machines);
    g_free(engine);
}

void engine_stay_warm(Engine *engine)
{
    engine->keeper = keeper_new(engine);
    keeper_start(engine->keeper);
}

void engine_remember(Engine *engine, char **field, const char *value)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&engine->lock);
    g_free(*field);
    *field = g_strdup(value);
}

char *engine_recall(Engine *engine, char *const *field)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&engine->lock);
    return g_strdup(*field);
}

static gboolean ensure_scratch(Engine *engine, GError **error)
{
    if (engine->scratch != NULL)
        return scratch_restore(engine->scratch, error);
    engine->scratch = scratch_new(g_get_tmp_dir(), error);
    if (engine->scratch == NULL)
        return FALSE;
    engine->builder = builder_new(engine->scratch->path);
    if (engine->keeper != NULL)
        builder_stay_warm(engine->builder);
    return TRUE;
}

/* A bad setting fails only the commands that use settings, so that %env can still mend it. */
gboolean execution_open(Execution *execution, Engine *engine, const Request *request,
                        EventSink sink, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&engine->lock);
    if (!ensure_scratch(engine, error))
        return FALSE;
    const char *cwd = request->cwd != NULL ? request->cwd : engine->cwd;
    char *real_cwd = realpath(cwd, NULL);
    GStrv env = g_strdupv(request->env != NULL ? (GStrv)request->env : engine->env);
    env = g_environ_setenv(env, "PWD", cwd, TRUE);
    env = g_environ_setenv(env, OWNER_VARIABLE, engine->scratch->path, TRUE);
    *execution =
        (Execution){engine, request, sink, real_cwd != NULL ? real_cwd : g_strdup(cwd), env, {0}};
    settings_read(env, &execution->settings, NULL);
    return TRUE;
}

void execution_clear(Execution *execution)
{
    g_free(execution->cwd);
    g_strfreev(execution->env);
}

char *execution_path(const Execution *execution, const char *path)
{
    const char *home = env_get(execution->env, "HOME");
    gboolean is_home = path[0] == '~' && (path[1] == '/' || path[1] == '\0');
    g_autofree char *expanded =
        is_home ? g_strconcat(home != NULL ? home : g_get_home_dir(), path + 1, NULL)
                : g_strdup(path);
    return g_canonicalize_filename(expanded, execution->cwd);
}

char *execution_groups_root(const Execution *execution)
{
    if (execution->settings.workdir != NULL)
        return execution_path(execution, execution->settings.workdir);
    char *fixed = engine_recall(execution->engine, &execution->engine->groups_root);
    if (fixed != NULL)
        return fixed;
    /* A notebook in a read-only folder must still be able to save. */
    const char *parent =
        access(execution->cwd, W_OK) == 0 ? execution->cwd : execution->engine->scratch->path;
    return g_build_filename(parent, DEFAULT_GROUPS_ROOT, NULL);
}

static const struct {
    CommandHandler *handle;
    gboolean needs_folder;
} handlers[] = {
    [MAGIC_CUDA] = {run_cuda_cell, TRUE},        [MAGIC_CUDA_RUN] = {run_program_of, TRUE},
    [MAGIC_GROUP_SAVE] = {save_to_group, TRUE},  [MAGIC_GROUP_RUN] = {run_program_of, TRUE},
    [MAGIC_GROUP_DELETE] = {delete_group, TRUE}, [MAGIC_DEFAULTS] = {set_defaults, FALSE},
    [MAGIC_HELP] = {show_help, FALSE},           [MAGIC_GPU_INFO] = {show_gpus, TRUE},
    [MAGIC_BASH] = {run_script, TRUE},           [MAGIC_SH] = {run_script, TRUE},
    [MAGIC_SHELL_LINE] = {run_shell_line, TRUE}, [MAGIC_WRITEFILE] = {write_file, TRUE},
    [MAGIC_CD] = {change_folder, FALSE},         [MAGIC_PWD] = {show_folder, FALSE},
    [MAGIC_ENV] = {use_variable, FALSE},         [MAGIC_PIP] = {run_pip, TRUE},
    [MAGIC_TIME] = {time_body, FALSE},           [MAGIC_LOAD_EXT] = {load_extension, FALSE},
};

static gboolean execute_command(Engine *engine, const Request *request, EventSink sink,
                                const Command *command, GError **error)
{
    if (flag_is_on(&command->flags, FLAG_HELP)) {
        g_autofree char *help = magic_help(command->magic);
        emit_note(sink, "%s", help);
        return TRUE;
    }
    g_auto(Execution) execution = {0};
    if (!cancel_check(request->cancel, error) ||
        !execution_open(&execution, engine, request, sink, error))
        return FALSE;
    if (handlers[command->magic->kind].needs_folder &&
        !g_file_test(execution.cwd, G_FILE_TEST_IS_DIR))
        return fail(error, ERROR_SYSTEM,
                    "The working folder %s no longer exists. Use %%cd to move to another.",
                    execution.cwd);
    return handlers[command->magic->kind].handle(&execution, command, error);
}

gboolean execute_code(Engine *engine, const Request *request, EventSink sink, const char *code,
                      int first_line, GError **error)
{
    g_autoptr(GPtrArray) commands = cell_parse(code, first_line, error);
    for (guint i = 0; commands != NULL && i < commands->len; i++)
        if (!execute_command(engine, request, sink, commands->pdata[i], error))
            return FALSE;
    return commands != NULL;
}

static gboolean execute_limited(Engine *engine, const Request *request, EventSink sink,
                                GError **error)
{
    g_auto(Execution) execution = {0};
    if (!execution_open(&execution, engine, request, sink, error))
        return FALSE;
    g_autofree char *folder = g_build_filename(engine->scratch->path, "output", NULL);
    Limiter *limiter = limiter_new(sink, &execution.settings, folder);
    gboolean succeeded =
        execute_code(engine, request, limiter_sink(limiter), request->code, 1, error);
    limiter_finish(limiter);
    return succeeded;
}

gboolean engine_execute(Engine *engine, const Request *request, EventSink sink, GError **error)
{
    if (engine->keeper != NULL)
        keeper_begin_cell(engine->keeper, request->code);
    gboolean succeeded = request->limit_output
                             ? execute_limited(engine, request, sink, error)
                             : execute_code(engine, request, sink, request->code, 1, error);
    if (engine->keeper != NULL)
        keeper_end_cell(engine->keeper, request);
    return succeeded;
}

void engine_send_input(Engine *engine, const char *line)
{
    input_put(engine->input, line);
}

void engine_expect(Engine *engine, const char *code)
{
    if (engine->keeper != NULL)
        keeper_expect(engine->keeper, code);
}

void engine_forget_expected(Engine *engine)
{
    if (engine->keeper != NULL)
        keeper_forget_expected(engine->keeper);
}

/* A console sends a cell magic when its body ends in a blank line. */
Completeness engine_check_complete(const char *code)
{
    g_autoptr(GPtrArray) commands = cell_parse(code, 1, NULL);
    if (commands == NULL)
        return CELL_INVALID;
    const Command *last = commands->pdata[commands->len - 1];
    if (last->body == NULL)
        return g_str_has_suffix(code, "\\") ? CELL_INCOMPLETE : CELL_COMPLETE;
    if (last->magic->kind != MAGIC_CUDA && last->magic->kind != MAGIC_GROUP_SAVE)
        return text_matches(code, "\n[ \t]*\\z") ? CELL_COMPLETE : CELL_INCOMPLETE;
    int open = lexer_open_count(last->body);
    g_autofree char *statements = lexer_code_only(last->body);
    gboolean is_finished = text_matches(statements, "[;}]\\s*\\z") ||
                           text_matches(code, "(\\A|\n)[ \t]*\n?\\z(?<!\\S\n)");
    return open < 0 ? CELL_INVALID : open == 0 && is_finished ? CELL_COMPLETE : CELL_INCOMPLETE;
}

typedef struct {
    Execution execution;
    char *toolkit_include, *groups_root;
    AssistContext context;
} Assisting;

static void assisting_open(Assisting *assisting, Engine *engine)
{
    static const Request request = {0};
    if (execution_open(&assisting->execution, engine, &request, (EventSink){0}, NULL))
        assisting->groups_root = execution_groups_root(&assisting->execution);
    assisting->toolkit_include = engine_recall(engine, &engine->toolkit_include);
    const char *cwd = assisting->execution.cwd != NULL ? assisting->execution.cwd : ".";
    assisting->context = (AssistContext){cwd, assisting->toolkit_include,
                                         assisting->groups_root != NULL ? assisting->groups_root
                                                                        : DEFAULT_GROUPS_ROOT};
}

static void assisting_clear(Assisting *assisting)
{
    execution_clear(&assisting->execution);
    g_free(assisting->toolkit_include);
    g_free(assisting->groups_root);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Assisting, assisting_clear)

GStrv engine_complete(Engine *engine, const char *code, gsize cursor, gsize *start)
{
    g_auto(Assisting) assisting = {0};
    assisting_open(&assisting, engine);
    return assistant_complete(engine->assistant, &assisting.context, code, cursor, start);
}

char *engine_inspect(Engine *engine, const char *code, gsize cursor)
{
    g_auto(Assisting) assisting = {0};
    assisting_open(&assisting, engine);
    return assistant_inspect(engine->assistant, &assisting.context, code, cursor);
}
