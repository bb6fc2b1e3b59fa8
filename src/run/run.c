#include "run/run.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/emit.h"
#include "base/error.h"
#include "base/files.h"
#include "base/status.h"
#include "run/deframer.h"
#include "run/remote/ranks.h"
#include "sys/packet.h"
#include "sys/procfs.h"
#include "sys/sweep.h"

#define MS G_TIME_SPAN_MILLISECOND

enum {
    BLOCK_SIZE = 64 * 1024,
    TICK_MS = 25,
    /* A program may catch SIGINT to say goodbye. */
    TERM_AFTER_MS = 200,
    KILL_AFTER_MS = 500,
    /* A launcher that is killed while it cancels its job may leave the job running. */
    KILL_LAUNCHER_AFTER_MS = 5000,
    /* How long a child that outlives the program may go on writing. */
    STRAGGLER_MS = 1000,
};

typedef struct {
    const RunSpec *spec;
    RunResult *result;
    Process *process;
    char *owner;
    int out, err, in, exit_socket;
    Deframer deframer;
    Ranks ranks;
    GString *unsent_input;
    gboolean has_asked, input_is_ended;
    StatusLine status;
    guint64 small_reads; /* of stdout, since stderr last had something */
    /* Each is 0 until it has happened. */
    gint64 started, stopped, ended, last_check;
} Run;

static void pass_stdout(const char *bytes, gsize size, gpointer data)
{
    emit_bytes(((Run *)data)->spec->sink, EVENT_STDOUT, bytes, size);
}

static void ask_for_input(Run *run)
{
    if (run->in < 0 || run->has_asked)
        return;
    run->has_asked = TRUE;
    run->spec->sink.receive(&(Event){.type = EVENT_INPUT_WANTED}, run->spec->sink.data);
}

static void pass_frame(FrameType type, const char *payload, gsize size, gpointer data)
{
    const RunSpec *spec = ((Run *)data)->spec;
    if (spec->on_frame != NULL)
        spec->on_frame(type, payload, size, spec->frame_data);
}

static void take_filed_frame(Run *run, const char *name, gsize size)
{
    g_autoptr(GBytes) frame = ranks_take_file(run->spec->job_folder, name, size);
    FrameReader reader = run->deframer.reader;
    reader.on_frame = pass_frame;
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
        ask_for_input(run);
    else if ((guint32)type == AGENT_FILE)
        take_filed_frame(run, payload, size);
    else if (!ranks_take_frame(&run->ranks, type, payload, size))
        pass_frame(type, payload, size, run);
}

static void pass_stderr(Run *run, const char *bytes, gsize size)
{
    emit_bytes(run->spec->sink, EVENT_STDERR, bytes, size);
    char *tail = run->result->stderr_tail;
    gsize room = sizeof run->result->stderr_tail - 1;
    gsize added = MIN(size, room);
    gsize kept = MIN(strlen(tail), room - added);
    memmove(tail, tail + strlen(tail) - kept, kept);
    memcpy(tail + kept, bytes + size - added, added);
    tail[kept + added] = '\0';
}

static gssize read_stream(Run *run, int *fd)
{
    char block[BLOCK_SIZE];
    gssize size = read(*fd, block, sizeof block);
    if (size == 0)
        fd_clear(fd);
    else if (size > 0 && fd == &run->err)
        pass_stderr(run, block, (gsize)size);
    else if (size > 0 && run->spec->marker != NULL)
        deframer_feed(&run->deframer, block, (gsize)size);
    else if (size > 0)
        pass_stdout(block, (gsize)size, run);
    return size;
}

/* Only what is there now, since a writer may never stop. */
static void drain(Run *run)
{
    int *streams[] = {&run->out, &run->err};
    for (gsize i = 0; i < G_N_ELEMENTS(streams); i++) {
        int waiting = 0;
        ioctl(*streams[i], FIONREAD, &waiting);
        for (gssize size = 1; waiting > 0 && size > 0; waiting -= (int)size)
            size = read_stream(run, streams[i]);
    }
}

static void feed_input(Run *run, gboolean has_news)
{
    GString *unsent = run->unsent_input;
    if (has_news) {
        run->input_is_ended |= !input_take(run->spec->input, unsent);
        run->has_asked = FALSE;
    }
    gssize sent = unsent->len > 0 ? write(run->in, unsent->str, unsent->len) : 0;
    g_string_erase(unsent, 0, sent >= 0 ? sent : errno == EAGAIN ? 0 : -1);
    if (unsent->len == 0 && run->input_is_ended)
        fd_clear(&run->in);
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
    } else if (is_local && run->in >= 0 && !run->has_asked && group_awaits_pipe(group, run->in)) {
        drain(run);
        ask_for_input(run);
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
    run->ended = g_get_monotonic_time();
    fd_clear(&run->in);
}

static gboolean is_over(const Run *run)
{
    gint64 now = g_get_monotonic_time();
    gboolean is_silent = run->out < 0 && run->err < 0;
    /* A node agent may outlast its launcher, while it ends the program's children. */
    if (run->stopped != 0 && run->spec->job_folder != NULL)
        return run->ended != 0 ? is_silent || now > run->ended + KILL_AFTER_MS * MS
                               : now > run->stopped + KILL_LAUNCHER_AFTER_MS * MS;
    if (run->stopped != 0)
        return run->ended != 0 || now > run->stopped + KILL_AFTER_MS * MS;
    /* A program in a runner has no children to wait for. */
    return run->ended != 0 &&
           (run->spec->loadable != NULL || is_silent || now > run->ended + STRAGGLER_MS * MS);
}

/* A program that prints line by line would wake us for each. Once it has shown itself to be one,
 * the lines are left to gather, which spares it and the machine. */
static void pace(Run *run, gssize size, gboolean has_errors)
{
    enum { FLOOD_READS = 1000, GATHER_US = 50 };
    run->small_reads = has_errors ? 0 : run->small_reads + (size < BLOCK_SIZE / 8);
    if (run->small_reads > FLOOD_READS && size < BLOCK_SIZE / 2)
        g_usleep(GATHER_US);
}

static void wait_once(Run *run)
{
    const RunSpec *spec = run->spec;
    enum { OUT, ERR, IN, TYPED, EARLY_EXIT, EXIT, CANCEL, COUNT };
    struct pollfd fds[COUNT] = {
        [OUT] = {run->out, POLLIN, 0},
        [ERR] = {run->err, POLLIN, 0},
        [IN] = {run->unsent_input->len > 0 ? run->in : -1, POLLOUT, 0},
        [TYPED] = {run->in >= 0 ? input_fd(spec->input) : -1, POLLIN, 0},
        [EARLY_EXIT] = {run->exit_socket, POLLIN, 0},
        [EXIT] = {run->ended == 0 ? process_exit_fd(run->process) : -1, POLLIN, 0},
        [CANCEL] = {run->stopped == 0 ? cancel_fd(spec->cancel) : -1, POLLIN, 0},
    };
    poll(fds, COUNT, TICK_MS);
    if (fds[OUT].revents != 0)
        pace(run, read_stream(run, &run->out), fds[ERR].revents != 0);
    if (fds[ERR].revents != 0)
        read_stream(run, &run->err);
    if (run->in >= 0 && (fds[IN].revents | fds[TYPED].revents) != 0)
        feed_input(run, fds[TYPED].revents != 0);
    if (fds[EARLY_EXIT].revents != 0 && take_early_exit(run)) {
        end(run);
    } else if (fds[EXIT].revents != 0) {
        run->result->status = process_status(run->process);
        end(run);
    }
    if (fds[CANCEL].revents != 0)
        stop(run, RUN_INTERRUPTED);
    gint64 now = g_get_monotonic_time();
    if (run->ended == 0 && now >= run->last_check + TICK_MS * MS)
        check_on(run, now);
}

/* Our end does not block. Returns the program's end, or -1. */
static int open_pipe(int *ours, int our_index)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return -1;
    *ours = ends[our_index];
    fcntl(*ours, F_SETFL, O_NONBLOCK);
    return ends[1 - our_index];
}

static int open_stdin(Run *run)
{
    const RunSpec *spec = run->spec;
    if (spec->stdin_fd >= 0)
        return fcntl(spec->stdin_fd, F_DUPFD_CLOEXEC, 0);
    if (spec->input == NULL || !procfs_shows_waits())
        return open("/dev/null", O_RDONLY | O_CLOEXEC);
    /* An answer that came too late for the last program is not for this one. */
    input_take(spec->input, run->unsent_input);
    g_string_truncate(run->unsent_input, 0);
    return open_pipe(&run->in, 1);
}

static gboolean launch(Run *run, GError **error)
{
    static gint run_count;
    const RunSpec *spec = run->spec;
    g_auto(Fd) in = open_stdin(run);
    g_auto(Fd) out = open_pipe(&run->out, 0);
    g_auto(Fd) err = open_pipe(&run->err, 0);
    if (in < 0 || out < 0 || err < 0)
        return fail_errno(error, "Cannot create a pipe");
    run->last_check = g_get_monotonic_time();
    run->started = spec->job_folder != NULL ? 0 : run->last_check;
    if (spec->loadable != NULL) {
        run->process =
            spare_runner_start(spec->spare_runner, &spec->place, spec->loadable, spec->argv,
                               (int[]){in, out, err}, &run->exit_socket, error);
        return run->process != NULL;
    }
    run->owner = g_strdup_printf("%s/run-%d/", spec->scratch, g_atomic_int_add(&run_count, 1));
    g_auto(GStrv) env =
        g_environ_setenv(g_strdupv((GStrv)spec->place.env), OWNER_VARIABLE, run->owner, TRUE);
    FdMapping fds[] = {{in, STDIN_FILENO}, {out, STDOUT_FILENO}, {err, STDERR_FILENO}};
    run->process = process_spawn(
        &(ProcessSpec){spec->argv, env, spec->place.cwd, fds, G_N_ELEMENTS(fds), 0}, error);
    return run->process != NULL;
}

/* A launcher's exit code cannot tell a signal from a code, nor its own failure from the program's.
 */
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
    spare_runner_retire(run->spec->spare_runner, run->process);
    if (run->stopped != 0 && run->owner != NULL)
        sweep_processes(run->owner);
    drain(run);
    deframer_finish(&run->deframer);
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
    Run run = {spec,
               result,
               .out = -1,
               .err = -1,
               .in = -1,
               .exit_socket = -1,
               .unsent_input = g_string_new(NULL),
               .status = status_line(spec->sink)};
    run.deframer.reader =
        (FrameReader){.on_output = pass_stdout,
                      .on_frame = spec->job_folder != NULL ? take_agent_frame : pass_frame,
                      .data = &run};
    if (spec->marker != NULL)
        memcpy(run.deframer.reader.marker, spec->marker, FRAME_MARKER_SIZE);
    gboolean launched = launch(&run, error);
    if (launched)
        follow(&run);
    fd_clear(&run.out);
    fd_clear(&run.err);
    fd_clear(&run.in);
    fd_clear(&run.exit_socket);
    g_string_free(run.unsent_input, TRUE);
    g_free(run.owner);
    return launched;
}
