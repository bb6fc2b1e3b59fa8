#include "engine/program/cell_process.h"

#include "base/error.h"
#include "base/text.h"
#include "explain/verdict.h"

enum { MAX_CAPTURE = 1 << 20 };

RunSpec run_spec_for(const Execution *execution, char *const *argv)
{
    Engine *engine = execution->engine;
    const Request *request = execution->request;
    return (RunSpec){.argv = argv,
                     .place = {execution->cwd, execution->env, NULL},
                     .spare_runner = engine->spare_runner,
                     .scratch = engine->scratch->path,
                     .stdin_fd = request->inherit_stdin ? STDIN_FILENO : -1,
                     .passed_fds = request->passed_fds,
                     .passed_fd_count = request->passed_fd_count,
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
                    "cucell-node-agent, set CUCELL_SHARED_DIR to a folder that both nodes see.",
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
