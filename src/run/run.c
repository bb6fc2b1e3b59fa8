/* A process's life: starting it, stopping it at a limit or an interrupt, and seeing it end. */
#include "run/run.h"

#include <poll.h>
#include <signal.h>
#include <string.h>

#include "base/emit.h"
#include "base/files.h"
#include "base/status.h"
#include "run/remote/ranks.h"
#include "sys/packet.h"
#include "sys/procfs.h"
#include "sys/sweep.h"

#define MS G_TIME_SPAN_MILLISECOND

enum {
    TICK_MS = 25,
    /* A program may catch SIGINT to say goodbye. */
    TERM_AFTER_MS = 200,
    KILL_AFTER_MS = 500,
    /* A launcher that is killed while it cancels its job may leave the job running. */
    KILL_LAUNCHER_AFTER_MS = 5000,
    /* VS Code interrupts every descendant of a kernel, and may come to the kernel last. */
    INTERRUPT_LAG_MS = 250,
};

typedef struct {
    const RunSpec *spec;
    RunResult *result;
    Process *process;
    char *owner;
    int exit_socket;
    Streams streams;
    Ranks ranks;
    StatusLine status;
    /* Each is 0 until it has happened. */
    gint64 started, stopped, ended, last_check;
} Run;

static void pass_frame(FrameType type, const char *payload, gsize size, gpointer data)
{
    const RunSpec *spec = ((Run *)data)->spec;
    if (spec->on_frame != NULL)
        spec->on_frame(type, payload, size, spec->frame_data);
}

static void pass_stray_bytes(const char *bytes, gsize size, gpointer data)
{
    emit_bytes(((Run *)data)->spec->sink, EVENT_STDOUT, bytes, size);
}

static void take_filed_frame(Run *run, const char *name, gsize size)
{
    g_autoptr(GBytes) frame = ranks_take_file(run->spec->job_folder, name, size);
    FrameReader reader = run->streams.deframer.reader;
    reader.on_frame = pass_frame;
    reader.on_output = pass_stray_bytes;
    reader.data = run;
    reader.partial = NULL;
    if (frame != NULL)
        frame_reader_scan(&reader, g_bytes_get_data(frame, NULL), g_bytes_get_size(frame));
    else
        emit_note(run->spec->sink, "A display was lost: it could not be read from %s.",
                  run->spec->job_folder);
}

static void take_agent_frame(FrameType type, const char *payload, gsize size, gpointer data)
{
    Run *run = data;
    if (run->started == 0) {
        run->started = g_get_monotonic_time();
        status_line_hide(&run->status);
    }
    if (type == FRAME_INPUT_WANTED)
        streams_ask_for_input(&run->streams);
    else if ((guint32)type == AGENT_FILE)
        take_filed_frame(run, payload, size);
    else if (!ranks_take_frame(&run->ranks, type, payload, size))
        pass_frame(type, payload, size, run);
}

static void stop(Run *run, RunEnding ending)
{
    if (run->stopped != 0)
        return;
    run->result->ending = ending;
    run->stopped = g_get_monotonic_time();
    /* srun answers one SIGINT only with the state of its job. On SIGTERM it cancels the job. */
    process_signal(run->process, run->spec->job_folder != NULL ? SIGTERM
                                 : ending == RUN_OVER_MEMORY   ? SIGKILL
                                                               : SIGINT);
}

static void check_on(Run *run, gint64 now)
{
    const RunSpec *spec = run->spec;
    int group = process_id(run->process);
    gboolean is_local = spec->job_folder == NULL;
    if (run->stopped != 0) {
        if (is_local && now > run->stopped + TERM_AFTER_MS * MS &&
            run->last_check <= run->stopped + TERM_AFTER_MS * MS)
            process_signal(run->process, SIGTERM);
    } else if (run->started == 0) {
        status_line_update(&run->status, "Waiting for the launcher to start the job");
    } else if (spec->timeout > 0 && (double)(now - run->started) > spec->timeout * G_USEC_PER_SEC) {
        stop(run, RUN_TIMED_OUT);
    } else if (run->ranks.is_over_memory ||
               (is_local && spec->memory_limit > 0 && group_memory(group) > spec->memory_limit)) {
        stop(run, RUN_OVER_MEMORY);
    } else if (run->ended != 0) {
        status_line_update(&run->status, "Waiting for child processes that still hold the output");
    } else if (is_local) {
        streams_ask_if_awaited(&run->streams, group);
    }
    run->last_check = now;
}

static gboolean take_early_exit(Run *run)
{
    gint32 code = 0;
    gboolean reported =
        packet_receive(run->exit_socket, &code, sizeof code, NULL, 0) == sizeof code;
    fd_clear(&run->exit_socket);
    if (reported)
        run->result->status = (ExitStatus){code, 0};
    return reported;
}

static void end(Run *run)
{
    run->ended = run->status.began = g_get_monotonic_time();
    streams_close_input(&run->streams);
}

static gboolean is_over(const Run *run)
{
    gint64 now = g_get_monotonic_time();
    gboolean is_silent = streams_output_has_ended(&run->streams);
    /* A node agent may outlast its launcher, while it ends the program's children. */
    if (run->stopped != 0 && run->spec->job_folder != NULL)
        return run->ended != 0 ? is_silent || now > run->ended + KILL_AFTER_MS * MS
                               : now > run->stopped + KILL_LAUNCHER_AFTER_MS * MS;
    if (run->stopped != 0)
        return run->ended != 0 || now > run->stopped + KILL_AFTER_MS * MS;
    /* A program in a runner has no children to wait for. */
    return run->ended != 0 && (run->spec->loadable != NULL || is_silent);
}

static void wait_once(Run *run)
{
    const RunSpec *spec = run->spec;
    enum { EARLY_EXIT = STREAMS_POLL_COUNT, EXIT, CANCEL, COUNT };
    struct pollfd fds[COUNT] = {
        [EARLY_EXIT] = {run->exit_socket, POLLIN, 0},
        [EXIT] = {run->ended == 0 ? process_exit_fd(run->process) : -1, POLLIN, 0},
        [CANCEL] = {run->stopped == 0 ? cancel_fd(spec->cancel) : -1, POLLIN, 0},
    };
    streams_watch(&run->streams, fds);
    poll(fds, COUNT, TICK_MS);
    streams_pump(&run->streams, fds);
    if (fds[EARLY_EXIT].revents != 0 && take_early_exit(run)) {
        end(run);
    } else if (fds[EXIT].revents != 0) {
        run->result->status = process_status(run->process);
        end(run);
    }
    if (cancel_is_requested(spec->cancel))
        stop(run, RUN_INTERRUPTED);
    gint64 now = g_get_monotonic_time();
    if (!is_over(run) && now >= run->last_check + TICK_MS * MS)
        check_on(run, now);
}

static Process *start_process(Run *run, const int streams[3], GError **error)
{
    static gint run_count;
    const RunSpec *spec = run->spec;
    run->last_check = g_get_monotonic_time();
    run->started = spec->job_folder != NULL ? 0 : run->last_check;
    if (spec->loadable != NULL)
        return spare_runner_start(spec->spare_runner, &spec->place, spec->loadable, spec->argv,
                                  streams, &run->exit_socket, error);
    run->owner = g_strdup_printf("%s/run-%d/", spec->scratch, g_atomic_int_add(&run_count, 1));
    g_auto(GStrv) env =
        g_environ_setenv(g_strdupv((GStrv)spec->place.env), OWNER_VARIABLE, run->owner, TRUE);
    gsize count = 3 + spec->passed_fd_count;
    g_autofree FdMapping *fds = g_new(FdMapping, count);
    for (gsize i = 0; i < count; i++)
        fds[i] = i < 3 ? (FdMapping){streams[i], (int)i}
                       : (FdMapping){spec->passed_fds[i - 3], spec->passed_fds[i - 3]};
    return process_spawn(
        &(ProcessSpec){spec->argv, env, spec->place.cwd, fds, count, .takes_interrupts = TRUE},
        error);
}

static gboolean launch(Run *run, GError **error)
{
    const RunSpec *spec = run->spec;
    streams_init(&run->streams, spec->sink, spec->input);
    if (spec->marker != NULL)
        streams_expect_frames(&run->streams, spec->marker,
                              spec->job_folder != NULL ? take_agent_frame : pass_frame, run);
    int theirs[3];
    if (streams_open(&run->streams, spec->stdin_fd, theirs, error))
        run->process = start_process(run, theirs, error);
    for (int i = 0; i < 3; i++)
        fd_clear(&theirs[i]);
    return run->process != NULL;
}

/* The node agents' reports take the place of the launcher's exit code, which cannot tell a signal
 * from an exit, or the launcher's failure from the program's. */
static void conclude_job(const Ranks *ranks, RunResult *result)
{
    if (ranks->first_failure.code != 0)
        result->status = ranks->first_failure;
    if (result->ending == RUN_ENDED)
        result->ending = ranks->is_over_memory    ? RUN_OVER_MEMORY
                         : ranks->started == 0    ? RUN_NOT_STARTED
                         : ranks_were_lost(ranks) ? RUN_LOST
                                                  : RUN_ENDED;
}

static void follow(Run *run)
{
    while (!is_over(run))
        wait_once(run);
    if (run->stopped == 0 && run->result->status.code == 128 + SIGINT)
        cancel_wait_readable(run->spec->cancel, -1, INTERRUPT_LAG_MS);
    if (run->stopped == 0 && cancel_is_requested(run->spec->cancel))
        stop(run, RUN_INTERRUPTED);
    run->result->had_stray_children = run->stopped == 0 && run->owner != NULL &&
                                      run->spec->job_folder == NULL &&
                                      group_is_alive(process_id(run->process));
    spare_runner_retire(run->spec->spare_runner, run->process);
    if (run->stopped != 0 && run->owner != NULL)
        sweep_processes(run->owner);
}

static void conclude(Run *run)
{
    memcpy(run->result->stderr_tail, run->streams.stderr_tail, sizeof run->result->stderr_tail);
    status_line_hide(&run->status);
    gint64 ended = run->ranks.last_end != 0 ? run->ranks.last_end : run->ended;
    if (run->started != 0 && ended > run->started)
        run->result->seconds = (double)(ended - run->started) / G_USEC_PER_SEC;
    if (run->spec->job_folder != NULL)
        conclude_job(&run->ranks, run->result);
}

gboolean run_to_end(const RunSpec *spec, RunResult *result, GError **error)
{
    *result = (RunResult){.ending = RUN_ENDED};
    spare_runner_await_retired(spec->spare_runner, spec->cancel);
    if (!cancel_check(spec->cancel, error))
        return FALSE;
    Run run = {spec, result, .exit_socket = -1, .status = status_line(spec->sink)};
    gboolean launched = launch(&run, error);
    if (launched)
        follow(&run);
    streams_finish(&run.streams);
    if (launched)
        conclude(&run);
    fd_clear(&run.exit_socket);
    g_free(run.owner);
    return launched;
}
