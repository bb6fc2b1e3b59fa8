#include "engine/program/run_modes.h"

#include <math.h>

#include "base/emit.h"
#include "base/error.h"
#include "base/process.h"
#include "base/text.h"
#include "engine/program/evidence.h"
#include "engine/program/launch.h"
#include "explain/sanitizer.h"
#include "inspect/profile.h"
#include "toolchain/locate.h"
#include "toolchain/plan.h"

/* As many as IPython's %timeit, which nvcc4jupyter uses. */
enum { TIMED_RUNS = 7, TRACED_RUNS = 3 };

static gboolean run_plainly(Program *program, GError **error)
{
    g_autoptr(Timeline) timeline =
        flag_is_on(&program->flags, FLAG_TIMELINE) ? timeline_new() : NULL;
    Launch launch = {.timeline = timeline};
    gboolean succeeded = program_launch(program, &launch, error);
    if (timeline != NULL && launch.seconds > 0 &&
        !cancel_is_requested(program->execution->request->cancel))
        timeline_show(timeline, program->execution->sink);
    return succeeded;
}

/* As IPython spells a time, which differs from text_seconds() in its zeros and its mu. */
static char *timeit_text(double seconds)
{
    static const char *const units[] = {"s", "ms", "μs", "ns"};
    if (seconds >= 60)
        return g_strdup_printf((int)seconds % 60 > 0 ? "%dmin %ds" : "%dmin", (int)seconds / 60,
                               (int)seconds % 60);
    gsize unit = 0;
    for (; seconds < 1 && unit + 1 < G_N_ELEMENTS(units); unit++)
        seconds *= 1000;
    return g_strdup_printf("%.3g %s", seconds, units[unit]);
}

static void show_timing(EventSink sink, const double *seconds)
{
    double mean = 0;
    double variance = 0;
    for (int i = 0; i < TIMED_RUNS; i++)
        mean += seconds[i] / TIMED_RUNS;
    for (int i = 0; i < TIMED_RUNS; i++)
        variance += (seconds[i] - mean) * (seconds[i] - mean) / TIMED_RUNS;
    g_autofree char *mean_text = timeit_text(mean);
    g_autofree char *deviation_text = timeit_text(sqrt(variance));
    emit_note(sink, "%s ± %s per loop (mean ± std. dev. of %d runs, 1 loop each)", mean_text,
              deviation_text, TIMED_RUNS);
}

/* Recording slows a program's start, so its kernels are timed in runs of their own. */
static gboolean run_timed(Program *program, GError **error)
{
    double seconds[TIMED_RUNS];
    for (int i = 0; i < TIMED_RUNS; i++) {
        Launch launch = {.is_quiet = TRUE, .is_repeat = i > 0};
        if (!program_launch(program, &launch, error))
            return FALSE;
        seconds[i] = launch.seconds;
    }
    show_timing(program->execution->sink, seconds);
    if (program->machine != NULL && program->machine->gpus->len == 0)
        return TRUE;
    g_autoptr(Timeline) timeline = timeline_new();
    for (int i = 0; i < (seconds[0] > 2 ? 1 : TRACED_RUNS); i++)
        if (!program_launch(program, &(Launch){.timeline = timeline, .is_repeat = TRUE}, error))
            return FALSE;
    timeline_show_kernel_times(timeline, program->execution->sink);
    return TRUE;
}

/* Behind a launcher the tool may be installed only on the other node. */
static GPtrArray *tool_command(const Program *program, const char *name, GError **error)
{
    gboolean is_remote = *program->launcher != NULL;
    char *path =
        locate_tool(name, program->nvcc, program->execution->env, is_remote ? NULL : error);
    if (path == NULL && !is_remote)
        return NULL;
    GPtrArray *argv = words_new();
    words_take(argv, path != NULL ? path : g_strdup(name));
    return argv;
}

/* Chooses the error to report. The tool's own is preferred, since it says more than the exit code
 * that it caused. */
static gboolean prefer(GError *tools, GError *runs, GError **error)
{
    gboolean was_cut_short =
        runs != NULL && (runs->code == ERROR_INTERRUPT || runs->code == ERROR_LIMIT);
    /* A finding already explains the CUDA error that it caused, and at a better line. */
    gboolean is_explained =
        runs != NULL && tools != NULL &&
        (runs->code == ERROR_EXIT || (runs->code == ERROR_CUDA && tools->code == ERROR_SANITIZER &&
                                      strstr(runs->message, "cudaErrorLaunchFailure") != NULL));
    if (tools != NULL && runs != NULL && !was_cut_short && !is_explained)
        error_append_report(tools, runs->message);
    const GError *chosen = tools == NULL || was_cut_short ? runs : tools;
    if (chosen != NULL)
        g_propagate_error(error, g_error_copy(chosen));
    return chosen == NULL;
}

/*
 * From CUDA 12.8 on, the sanitizer prints bare file names unless it is told not to. Older ones
 * print whole paths, and refuse the option. It may be from another release than nvcc, so ask it.
 */
static gboolean sanitizer_strips_paths(const Program *program, char *path)
{
    if (!g_path_is_absolute(path) && *program->launcher != NULL)
        return program->build.toolkit.version >= 12080;
    const Execution *execution = program->execution;
    g_autofree char *version =
        process_capture((ProcessSpec){WORDS(path, "--strip-paths", "no", "--version"),
                                      execution->env, .cwd = execution->cwd},
                        execution->request->cancel, NULL);
    return version != NULL;
}

static gboolean run_sanitized(Program *program, GError **error)
{
    g_autoptr(GPtrArray) argv = tool_command(program, "compute-sanitizer", error);
    if (argv == NULL)
        return FALSE;
    char *tool = (char *)flag_text(&program->flags, FLAG_SANITIZE);
    words_add_all(argv, WORDS("--tool", tool, "--log-file", TOOL_LOG));
    words_add_all(argv, sanitizer_arguments(tool));
    if (sanitizer_strips_paths(program, argv->pdata[0]))
        words_add_all(argv, WORDS("--strip-paths", "no"));
    Launch launch = {.tool = words_argv(argv)};
    g_autoptr(GError) run_failure = NULL;
    g_autoptr(GError) finding = NULL;
    program_launch(program, &launch, &run_failure);
    g_autofree char *log = launch.tool_log;
    Places places = program_places(program);
    sanitizer_judge(log != NULL ? log : "", tool, &places,
                    run_failure == NULL ? &program->execution->sink : NULL, &finding);
    return prefer(finding, run_failure, error);
}

static gboolean run_profiled(Program *program, GError **error)
{
    gboolean is_ncu = g_strcmp0(flag_text(&program->flags, FLAG_PROFILER), "nsys") != 0;
    const char *typed = flag_text(&program->flags, FLAG_PROFILER_ARGS);
    g_auto(GStrv) arguments =
        words_split(typed != NULL || is_ncu ? typed : "profile --stats=true", error);
    g_autoptr(GPtrArray) argv =
        arguments != NULL ? tool_command(program, is_ncu ? "ncu" : "nsys", error) : NULL;
    if (argv == NULL)
        return FALSE;
    if (is_ncu && step_option(arguments, "--log-file") == NULL)
        words_add_all(argv, WORDS("--log-file", TOOL_LOG));
    words_add_all(argv, arguments);
    Launch launch = {.tool = words_argv(argv)};
    g_autoptr(GError) run_failure = NULL;
    g_autoptr(GError) refusal = NULL;
    program_launch(program, &launch, &run_failure);
    g_autofree char *log = launch.tool_log;
    if (log != NULL)
        profile_show(log, *arguments != NULL, program->execution->sink, &refusal);
    return prefer(refusal, run_failure, error);
}

gboolean program_run(Program *program, GError **error)
{
    const Flags *flags = &program->flags;
    gboolean is_sanitized = flag_text(flags, FLAG_SANITIZE) != NULL;
    /* nvcc4jupyter lets --timeit win over --profile. */
    gboolean is_timed = flag_is_on(flags, FLAG_TIMEIT);
    gboolean is_profiled = flag_is_on(flags, FLAG_PROFILE) && !is_timed;
    if (is_sanitized + is_timed + is_profiled + flag_is_on(flags, FLAG_TIMELINE) > 1)
        return fail(error, ERROR_USAGE,
                    "Choose one of --sanitize, --timeit, --profile and --timeline: each would "
                    "disturb the others.");
    return (is_sanitized  ? run_sanitized
            : is_timed    ? run_timed
            : is_profiled ? run_profiled
                          : run_plainly)(program, error);
}
