#include "engine/launch.h"

#include <fcntl.h>
#include <string.h>

#include "base/emit.h"
#include "base/error.h"
#include "base/text.h"
#include "build/link.h"
#include "engine/job_folder.h"
#include "engine/judge.h"
#include "report/pictures.h"
#include "report/verdict.h"
#include "run/deframer.h"
#include "toolchain/locate.h"

enum { MAX_CAPTURE = 1 << 20 };

RunSpec run_spec_for(const Execution *execution, char *const *argv)
{
    Engine *engine = execution->engine;
    const Request *request = execution->request;
    return (RunSpec){.argv = argv,
                     .place = {execution->cwd, execution->env, execution->settings.warm_gpu},
                     .runners = engine->runners,
                     .scratch = engine->scratch->path,
                     .stdin_fd = request->inherit_stdin ? STDIN_FILENO : -1,
                     .input = request->allow_input ? engine->input : NULL,
                     .sink = execution->sink,
                     .memory_limit = execution->settings.memory_limit,
                     .cancel = request->cancel};
}

gboolean run_check_ending(const RunSpec *spec, const RunResult *result, GError **error)
{
    g_autofree char *memory = text_bytes((double)spec->memory_limit);
    g_autofree char *ending = exit_status_text(result->status);
    switch (result->ending) {
    case RUN_INTERRUPTED:
        return cancel_check(spec->cancel, error);
    case RUN_TIMED_OUT:
        return fail(
            error, ERROR_LIMIT,
            "The program was stopped after %g s, the limit set by --timeout or CUCELL_TIMEOUT.",
            spec->timeout);
    case RUN_OVER_MEMORY:
        return fail(error, ERROR_LIMIT,
                    "The program was stopped for using more than %s of memory, the limit set by "
                    "CUCELL_MEMORY_LIMIT.",
                    memory);
    case RUN_NOT_STARTED:
        return fail(error, ERROR_SETUP,
                    "The launcher %s %s without starting the program.\nIf it could not find "
                    "cucell-relay, set CUCELL_SHARED_DIR to a folder that both nodes see.",
                    spec->argv[0], ending);
    case RUN_LOST:
        return fail(error, ERROR_SYSTEM,
                    "The launcher %s %s before the program ended. The job may have been cancelled, "
                    "or its node lost.",
                    spec->argv[0], ending);
    default:
        return TRUE;
    }
}

Capture capture_new(EventSink downstream)
{
    return (Capture){downstream, g_string_new(NULL)};
}

static void capture_event(const Event *event, gpointer data)
{
    Capture *capture = data;
    if (event->type != EVENT_STDOUT)
        capture->downstream.receive(event, capture->downstream.data);
    else if (capture->output->len < MAX_CAPTURE)
        g_string_append_len(capture->output, event->bytes, (gssize)event->size);
}

EventSink capture_sink(Capture *capture)
{
    return (EventSink){capture_event, capture};
}

void capture_clear(Capture *capture)
{
    g_string_free(capture->output, TRUE);
}

/* One run, and all that it holds. */
typedef struct {
    Program *program;
    Launch *launch;
    JobFolder job;
    const Folder *folder;
    char *path; /* of the program, where it will run */
    char marker[FRAME_MARKER_SIZE];
    Pictures *pictures;
    Capture hidden;
    int stdin_file;
} Flight;

static void flight_clear(Flight *flight)
{
    job_folder_clear(&flight->job);
    g_free(flight->path);
    pictures_free(flight->pictures);
    capture_clear(&flight->hidden);
    fd_clear(&flight->stdin_file);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Flight, flight_clear)

static void take_frame(FrameType type, const char *payload, gsize size, gpointer data)
{
    Flight *flight = data;
    if (type == FRAME_DISPLAY && !flight->launch->is_repeat)
        pictures_show(flight->pictures, payload, size, flight->program->execution->sink);
    else if (type == FRAME_ACTIVITY && flight->launch->timeline != NULL)
        timeline_add(flight->launch->timeline, payload, size);
}

static gboolean place_program(Flight *flight, GError **error)
{
    const Program *program = flight->program;
    if (*program->launcher == NULL) {
        flight->folder = program->build.folder;
        flight->path = g_strdup(program->build.program);
        deframer_make_marker(flight->marker);
        return TRUE;
    }
    if (!job_folder_open(&flight->job, program->execution, program->launcher, error))
        return FALSE;
    flight->folder = flight->job.folder;
    memcpy(flight->marker, flight->job.order.marker, sizeof flight->marker);
    g_autofree char *runtime = job_folder_add_helper(&flight->job, RUNTIME_LIBRARY, error);
    flight->path =
        runtime != NULL ? job_folder_add(&flight->job, program->build.program, error) : NULL;
    return flight->path != NULL;
}

static char *locate_cupti(const Program *program)
{
    g_autoptr(GPtrArray) folders = words_new();
    words_add_all(folders, program->build.toolkit.library_dirs);
    g_autofree char *bin = g_path_get_dirname(program->nvcc);
    words_take(folders, g_build_filename(bin, "../extras/CUPTI/lib64", NULL));
    char *found = locate_library("cupti", words_argv(folders));
    return found != NULL ? found
                         : g_strdup_printf("libcupti.so.%d", program->build.toolkit.version / 1000);
}

static gboolean write_journal(const Flight *flight, GError **error)
{
    g_autofree Journal *journal = g_new0(Journal, 1);
    memcpy(journal->marker, flight->marker, sizeof journal->marker);
    g_autofree char *cupti =
        flight->launch->timeline != NULL ? locate_cupti(flight->program) : g_strdup("");
    g_strlcpy(journal->cupti_path, cupti, sizeof journal->cupti_path);
    g_autofree char *name = g_strconcat(strrchr(flight->path, '/') + 1, JOURNAL_SUFFIX, NULL);
    return folder_write(flight->folder, name, journal, sizeof *journal, error);
}

static GStrv command_for(const Flight *flight, GError **error)
{
    const Program *program = flight->program;
    g_auto(GStrv) arguments = words_split(flag_text(&program->flags, FLAG_ARGS), error);
    if (arguments == NULL)
        return NULL;
    g_autoptr(GPtrArray) argv = words_new();
    for (char *const *word = flight->launch->tool; word != NULL && *word != NULL; word++)
        words_take(argv, g_str_equal(*word, TOOL_LOG) ? folder_path(flight->folder, "tool.log")
                                                      : g_strdup(*word));
    words_add(argv, program->build.is_loadable ? "program" : flight->path);
    words_add_all(argv, arguments);
    return *program->launcher != NULL ? job_folder_command(&flight->job, words_argv(argv), error)
                                      : words_finish(g_steal_pointer(&argv));
}

static gboolean open_stdin(Flight *flight, GError **error)
{
    const char *name = flag_text(&flight->program->flags, FLAG_STDIN);
    if (name == NULL)
        return TRUE;
    g_autofree char *path = execution_path(flight->program->execution, name);
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return fail(error, ERROR_USAGE, "--stdin %s is a folder.", name);
    /* Opening a FIFO would otherwise wait for its writer, beyond the reach of an interrupt. */
    flight->stdin_file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return (flight->stdin_file >= 0 && fcntl(flight->stdin_file, F_SETFL, 0) == 0) ||
           fail_errno(error, "Cannot read --stdin %s", name);
}

static RunSpec spec_for(Flight *flight, char *const *argv)
{
    const Program *program = flight->program;
    const Launch *launch = flight->launch;
    RunSpec spec = run_spec_for(program->execution, argv);
    spec.loadable = program->build.is_loadable ? flight->path : NULL;
    spec.marker = flight->marker;
    spec.on_frame = take_frame;
    spec.frame_data = flight;
    if (flight->stdin_file >= 0 || launch->is_repeat)
        spec.stdin_fd = flight->stdin_file;
    if (launch->is_repeat || launch->is_quiet) {
        spec.sink = capture_sink(&flight->hidden);
        spec.input = NULL;
    }
    if (flag_text(&program->flags, FLAG_TIMEOUT) != NULL)
        parse_seconds("", flag_text(&program->flags, FLAG_TIMEOUT), &spec.timeout, NULL);
    if (*program->launcher != NULL)
        job_folder_adjust(&flight->job, &spec);
    return spec;
}

static void order_spare(const Program *program, void (*order)(Runners *, const RunnerKind *))
{
    const Execution *execution = program->execution;
    RunnerKind kind = run_spec_for(execution, NULL).place;
    if (!program_is_wrapped(program) && execution->settings.fast_build)
        order(execution->engine->runners, &kind);
}

void program_warm_up(const Program *program)
{
    order_spare(program, runners_prepare);
}

void program_warm_up_after_cell(const Program *program)
{
    order_spare(program, runners_want);
}

gboolean program_launch(Program *program, Launch *launch, GError **error)
{
    Engine *engine = program->execution->engine;
    g_auto(Flight) flight = {program, launch, .pictures = pictures_new(),
                             .hidden = capture_new(program->execution->sink), .stdin_file = -1};
    if (!place_program(&flight, error) || !write_journal(&flight, error) ||
        !open_stdin(&flight, error))
        return FALSE;
    g_auto(GStrv) argv = command_for(&flight, error);
    if (argv == NULL)
        return FALSE;
    /* A program in a process of its own gets the spare context's memory too. */
    if (!program->build.is_loadable)
        runners_release(engine->runners);
    RunSpec spec = spec_for(&flight, argv);
    RunResult result;
    if (!run_to_end(&spec, &result, error))
        return FALSE;
    launch->seconds = result.seconds;
    g_autofree char *log_path = folder_path(flight.folder, "tool.log");
    launch->tool_log = launch->tool != NULL ? file_read_text(log_path, NULL) : NULL;
    return judge_run(program, flight.path, &spec, &result, launch->is_repeat, error);
}
