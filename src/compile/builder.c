#include "compile/builder.h"

#include <malloc.h>

#include "base/error.h"
#include "base/text.h"
#include "cell/source.h"
#include "compile/cache/cache.h"
#include "compile/last_build.h"
#include "compile/nvcc_flags.h"
#include "compile/paused/snapshots.h"
#include "compile/pipeline.h"
#include "compile/repairs.h"
#include "compile/steps/memo.h"
#include "compile/steps/planner.h"
#include "compile/tools/background.h"
#include "compile/tools/failure.h"
#include "toolchain/locate.h"

struct Builder {
    char *scratch;
    Snapshots *snapshots;
    Background *background;
    gboolean stays_warm;
    gint builds_begun;
    GMutex lock;
    Build last; /* guarded by the lock */
};

Builder *builder_new(const char *scratch, Cancel *single_use)
{
    Builder *builder = g_new(Builder, 1);
    *builder = (Builder){g_strdup(scratch), snapshots_new(), background_new(single_use),
                         .stays_warm = single_use == NULL};
    return builder;
}

static void remove_folder(gpointer folder, Cancel *cancel)
{
    (void)cancel;
    folder_free(folder);
}

static void build_clear(Builder *builder, Build *build)
{
    if (build->log == NULL)
        return;
    if (build->folder != NULL)
        background_add(builder->background, remove_folder, build->folder);
    g_free(build->program);
    g_strfreev(build->libraries);
    g_string_free(build->log, TRUE);
    g_ptr_array_unref(build->notes);
    g_free(build->command);
    g_ptr_array_unref(build->device_code);
    g_strfreev(build->toolkit.architectures);
    g_strfreev(build->toolkit.library_dirs);
    g_free(build->toolkit.include_dir);
    g_free(build->toolkit.host_compiler);
    g_clear_pointer(&build->inputs, build_inputs_free);
    *build = (Build){0};
}

static void swap_last(Builder *builder, Build *build)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&builder->lock);
    Build last = builder->last;
    builder->last = *build;
    *build = last;
}

void builder_free(Builder *builder)
{
    build_clear(builder, &builder->last);
    background_free(builder->background);
    snapshots_free(builder->snapshots);
    g_free(builder->scratch);
    g_free(builder);
}

void builder_release(Builder *builder)
{
    Build last = {0};
    swap_last(builder, &last);
    build_clear(builder, &last);
    snapshots_trim(builder->snapshots, 0);
}

/* With a home folder that cannot be written, the cache lasts as long as the kernel. */
static char *choose_cache(const Builder *builder, const BuildRequest *request)
{
    g_autoptr(GError) problem = NULL;
    char *cache = cache_open(request->settings, request->env, &problem);
    if (cache != NULL)
        return cache;
    step_log_remark(request->step_log, "%s Using a temporary one.", problem->message);
    cache = g_build_filename(builder->scratch, "cache", NULL);
    g_mkdir_with_parents(cache, 0700);
    return cache;
}

/* One build's state, from the user's flags to its result. */
typedef struct {
    const BuildRequest *request;
    Build *build;
    Job job;
    GStrv flags;
    gboolean may_serve_again;
} BuildState;

static void build_state_clear(BuildState *state)
{
    g_clear_pointer(&state->job.tool_env, tool_env_unref);
    g_strfreev(state->flags);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BuildState, build_state_clear)

static gboolean build_state_open(BuildState *state, Builder *builder, const BuildRequest *request,
                                 Build *build, GError **error)
{
    *build = (Build){.log = g_string_new(NULL), .notes = words_new(), .device_code = words_new()};
    build->folder = folder_new(builder->scratch, error);
    if (build->folder == NULL)
        return FALSE;
    g_autofree char *cache = choose_cache(builder, request);
    gboolean pauses = builder->stays_warm && request->settings->helper_memory != 0;
    *state =
        (BuildState){request,
                     build,
                     {tool_env_new(builder->scratch, cache, request->settings->cache_size,
                                   request->cwd, request->env),
                      pauses ? builder->snapshots : NULL, builder->background, request->step_log,
                      request->cancel, request->is_ahead ? BACKGROUND_NICENESS : 0},
                     .may_serve_again = builder->stays_warm && !request->is_ahead};
    g_atomic_int_inc(&builder->builds_begun);
    build->toolkit.architectures = planner_architectures(&state->job, build->folder, request->nvcc);
    state->flags = nvcc_flags_choose(request, build);
    return TRUE;
}

static Plan *make_plan(const BuildState *state, char *const *flags, Outcome *outcome)
{
    Plan *plan = planner_plan(&state->job, state->build->folder, state->request->nvcc, flags, ".cu",
                              outcome);
    Toolkit *toolkit = &state->build->toolkit;
    if (plan != NULL && toolkit->library_dirs == NULL)
        *toolkit = (Toolkit){plan->version, toolkit->architectures, g_strdupv(plan->library_dirs),
                             g_strdup(plan->include_dir), g_strdup(plan->host_compiler)};
    return plan;
}

static char *describe_command(const BuildRequest *request, char *const *flags)
{
    g_autoptr(GPtrArray) argv = words_new();
    words_add(argv, request->nvcc);
    words_add_all(argv, flags);
    for (char *const *dir = request->include_dirs; *dir != NULL; dir++)
        if (g_file_test(*dir, G_FILE_TEST_IS_DIR))
            words_add_all(argv, WORDS("-I", *dir));
    for (guint i = 0; i < request->sources->len; i++)
        words_add(argv, ((Source *)request->sources->pdata[i])->name);
    return words_quote(words_argv(argv));
}

/* Retry with plain nvcc unless the error is in the user's code or flags. */
static gboolean needs_plain_nvcc(const Outcome *outcome)
{
    if (outcome->error != NULL)
        return !g_error_matches(outcome->error, CUCELL_ERROR, ERROR_INTERRUPT);
    Failure failure = failure_classify(outcome->log->str);
    return failure == FAILURE_UNEXPLAINED || failure == FAILURE_OF_TOOL ||
           failure == FAILURE_OF_SHORTCUT;
}

static gboolean run_pipeline(const Pipeline *pipeline, Outcome *outcome)
{
    if (pipeline->request->settings->fast_build && pipeline->plan->is_understood) {
        g_auto(Outcome) quick = outcome_new();
        gboolean built = pipeline_run_steps(pipeline, &quick);
        if (built || !needs_plain_nvcc(&quick)) {
            outcome_merge(outcome, &quick);
            return built;
        }
    }
    return !pipeline->request->is_ahead && pipeline_run_nvcc(pipeline, outcome);
}

static gboolean build_with(const BuildState *state, Repairs repairs, GError **error)
{
    Build *build = state->build;
    g_autoptr(GPtrArray) flags = words_new();
    words_add_all(flags, state->flags);
    repairs_apply(repairs, flags);
    g_free(build->command);
    build->command = describe_command(state->request, words_argv(flags));
    build->product = PRODUCT_DEVICE_CODE;
    g_clear_pointer(&build->program, g_free);
    g_clear_pointer(&build->libraries, g_strfreev);
    g_clear_pointer(&build->inputs, build_inputs_free);
    g_ptr_array_set_size(build->device_code, 0);

    g_auto(Outcome) outcome = outcome_new();
    g_autoptr(Plan) plan = make_plan(state, words_argv(flags), &outcome);
    gboolean built = plan != NULL && run_pipeline(&(Pipeline){&state->job, state->request,
                                                              words_argv(flags), plan, build},
                                                  &outcome);
    g_string_assign(build->log, outcome.log->str);
    if (outcome.error != NULL) {
        g_propagate_error(error, g_steal_pointer(&outcome.error));
        return FALSE;
    }
    /* Any other build was made by plain nvcc, or may get a profiler's files beside it. */
    if (built && build->product == PRODUCT_LOADABLE && state->may_serve_again)
        build->inputs = build_inputs_new(state->request, state->job.tool_env, &outcome);
    return built;
}

static Hash repairs_key(const BuildState *state)
{
    Hash key = {0};
    hash_add_words(&key, state->flags);
    for (guint i = 0; i < state->request->sources->len; i++) {
        Hash outline = source_outline(state->request->sources->pdata[i]);
        hash_add(&key, &outline, sizeof outline);
    }
    return key;
}

/* The repairs that a program needed are remembered by its outline, so its next edit has them at
 * once. */
static gboolean build_repairing(const BuildState *state, GError **error)
{
    Hash key = repairs_key(state);
    g_autofree char *hint = hint_read(&state->job, "repairs", key);
    Repairs remembered = hint != NULL ? (Repairs)text_to_int(hint) : 0;
    Repairs evident = repairs_from_sources(state->request->sources, state->flags);
    Repairs repairs = remembered | evident;
    g_autoptr(GError) failure = NULL;
    gboolean built = FALSE;
    for (Repairs tried = ~repairs; tried != repairs && failure == NULL;) {
        tried = repairs;
        built = build_with(state, repairs, &failure);
        repairs |= repairs_from_log(state->build->log->str, state->flags);
    }
    if (failure != NULL) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return FALSE;
    }
    if (!built)
        return fail(error, ERROR_COMPILE, "The cell did not compile.");
    g_autofree char *learned = g_strdup_printf("%u", repairs & ~evident);
    if ((repairs & ~evident) != remembered)
        hint_write(&state->job, "repairs", key, learned);
    repairs_describe(repairs, state->build->notes);
    return TRUE;
}

typedef struct {
    Builder *builder;
    ToolEnv *tool_env;
    gint64 helper_memory;
    gboolean is_counted, has_worked;
    gint builds_begun;
} Upkeep;

/* It waits a moment, to keep out of the way of the program and of a next cell in the queue. */
static void do_upkeep(gpointer data, Cancel *cancel)
{
    enum { QUIET_MS = 150 };
    Upkeep *upkeep = data;
    Builder *builder = upkeep->builder;
    if (builder->stays_warm)
        cancel_wait_readable(cancel, -1, QUIET_MS);
    cache_maintain(upkeep->tool_env->cache, upkeep->is_counted && !upkeep->has_worked,
                   upkeep->is_counted && upkeep->has_worked, upkeep->tool_env->cache_size);
    gint64 room =
        upkeep->has_worked ? snapshots_trim(builder->snapshots, upkeep->helper_memory) : 0;
    if (room > 0 && upkeep->is_counted &&
        upkeep->builds_begun == g_atomic_int_get(&builder->builds_begun))
        snapshots_stand_by(builder->snapshots, room, cancel);
    /* A build's texts are megabytes long, and the heap would keep their room. */
    if (upkeep->has_worked)
        malloc_trim(0);
    tool_env_unref(upkeep->tool_env);
    g_free(upkeep);
}

static void schedule_upkeep(Builder *builder, const BuildRequest *request, ToolEnv *tool_env)
{
    gboolean is_counted = request->step_log != NULL;
    Upkeep upkeep = {builder,
                     tool_env_ref(tool_env),
                     request->settings->helper_memory,
                     is_counted,
                     !is_counted || step_log_has_worked(request->step_log),
                     g_atomic_int_get(&builder->builds_begun)};
    background_add(builder->background, do_upkeep, g_memdup2(&upkeep, sizeof upkeep));
}

static gboolean repeat_last(Builder *builder, const BuildRequest *request, Build *build)
{
    *build = (Build){0};
    swap_last(builder, build);
    if (build->inputs == NULL || !build_inputs_hold(build->inputs, request) ||
        !file_is_program(build->program)) {
        build_clear(builder, build);
        return FALSE;
    }
    step_log_remark(request->step_log, "cache hit   the whole program");
    schedule_upkeep(builder, request, build->inputs->tool_env);
    return TRUE;
}

static void mention_missing_runtime(Build *build)
{
    g_autofree char *cudart = locate_library("cudart", build->toolkit.library_dirs);
    if (cudart == NULL)
        words_add(build->notes,
                  "This toolkit has no libcudart.so, so cucell cannot watch for CUDA errors.");
}

gboolean builder_build(Builder *builder, const BuildRequest *request, Build *build, GError **error)
{
    if (!request->is_ahead && repeat_last(builder, request, build))
        return TRUE;
    g_auto(BuildState) state = {0};
    if (!build_state_open(&state, builder, request, build, error))
        return FALSE;
    gboolean built = build_repairing(&state, error);
    if (built)
        mention_missing_runtime(build);
    schedule_upkeep(builder, request, state.job.tool_env);
    return built;
}

gboolean builder_prepare(Builder *builder, const BuildRequest *request, Build *build,
                         GError **error)
{
    g_auto(BuildState) state = {0};
    if (!build_state_open(&state, builder, request, build, error))
        return FALSE;
    g_auto(Outcome) outcome = outcome_new();
    g_autoptr(Plan) plan = make_plan(&state, state.flags, &outcome);
    if (plan == NULL)
        return fail(error, ERROR_SETUP, "%s",
                    outcome.error != NULL ? outcome.error->message : outcome.log->str);
    if (plan->is_understood && request->settings->fast_build && state.job.snapshots != NULL) {
        pipeline_prepare(&(Pipeline){&state.job, request, state.flags, plan, build});
        schedule_upkeep(builder, request, state.job.tool_env);
    }
    return TRUE;
}

void builder_discard(Builder *builder, Build *build)
{
    if (build->inputs != NULL)
        swap_last(builder, build);
    build_clear(builder, build);
}
