#include "kernel/executor.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "kernel/relay.h"

/* A cell can fail before the rest of a "Run All" has arrived. So a failure that aborts the queue
 * is answered only once no request has come for this long. */
enum { QUIET_MS = 25 };

typedef struct {
    Executor *executor;
    Channel channel;
    Message *message;
    Request request;
    Relay *relay;
    GError *error;
} Job;

struct Executor {
    Engine *engine;
    Channels *channels;
    History *history;
    GThreadPool *worker;
    Job *running;
    GQueue queued;
    int execution_count;
    gint64 last_arrival;
    gboolean is_closing;
};

static void job_free(Job *job)
{
    g_strfreev((GStrv)job->request.env);
    g_clear_pointer(&job->request.cancel, cancel_free);
    g_clear_error(&job->error);
    message_unref(job->message);
    g_free(job);
}

static gboolean job_option(const Job *job, const char *name, gboolean fallback)
{
    return member_switch(job->message->content, name, fallback);
}

static const char *job_code(const Job *job)
{
    return member_text(job->message->content, "code", "");
}

/* Steals `reply`, and frees the job. */
static void answer(Job *job, json_t *reply)
{
    Executor *executor = job->executor;
    json_object_set_new(reply, "execution_count", json_integer(executor->execution_count));
    channels_reply(executor->channels, job->channel, job->message, reply);
    channels_publish_status(executor->channels, job->message, "idle");
    job_free(job);
}

static void abort_queued(Executor *executor)
{
    if (!g_queue_is_empty(&executor->queued))
        engine_forget_expected(executor->engine);
    for (Job *job = NULL; (job = g_queue_pop_head(&executor->queued)) != NULL;) {
        channels_publish_status(executor->channels, job->message, "busy");
        answer(job, json_pack("{ss}", "status", "aborted"));
    }
}

static GStrv environment_from(json_t *variables)
{
    if (!json_is_object(variables))
        return NULL;
    GPtrArray *env = words_new();
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(variables, name, value)
    {
        if (json_is_string(value))
            words_take(env, g_strconcat(name, "=", json_string_value(value), NULL));
    }
    return words_finish(env);
}

static Request make_request(const Job *job)
{
    const json_t *place = json_object_get(job->message->metadata, "cucell");
    gint64 count = member_number(place, "execution_count", job->executor->execution_count);
    return (Request){.code = job_code(job),
                     .execution_count = (int)CLAMP(count, 0, G_MAXINT),
                     .cwd = member_text(place, "cwd", NULL),
                     .env = environment_from(json_object_get(place, "env")),
                     .allow_input = job_option(job, "allow_stdin", FALSE),
                     .limit_output = TRUE,
                     .cancel = cancel_new(NULL)};
}

static gboolean check_code(const Message *message, GError **error)
{
    const json_t *code = json_object_get(message->content, "code");
    if (!message_check_size(message, error))
        return FALSE;
    if (!json_is_string(code))
        return fail(error, ERROR_USAGE, "The request has no code.");
    return strlen(json_string_value(code)) == json_string_length(code) ||
           fail(error, ERROR_USAGE, "The cell holds a NUL character, which C++ source cannot.");
}

static void announce(const Job *job)
{
    Executor *executor = job->executor;
    channels_publish_status(executor->channels, job->message, "busy");
    if (job_option(job, "silent", FALSE))
        return;
    if (job_option(job, "store_history", TRUE))
        history_add(executor->history, ++executor->execution_count, job_code(job));
    channels_publish(
        executor->channels, "execute_input", job->message,
        json_pack("{ss si}", "code", job_code(job), "execution_count", executor->execution_count));
}

static void start_next(Executor *executor)
{
    Job *job = executor->running = g_queue_pop_head(&executor->queued);
    if (job == NULL)
        return;
    announce(job);
    job->request = make_request(job);
    job->relay = relay_new(executor->channels, job->message, job->request.cancel);
    check_code(job->message, &job->error);
    g_thread_pool_push(executor->worker, job, NULL);
}

static json_t *report_outcome(const Job *job)
{
    if (job->error == NULL)
        return json_pack("{ss s[] s{}}", "status", "ok", "payload", "user_expressions");
    json_t *reply = error_content(job->error);
    if (!job_option(job, "silent", FALSE)) {
        json_t *output = json_copy(reply);
        json_object_del(output, "status");
        channels_publish(job->executor->channels, "error", job->message, output);
    }
    return reply;
}

static gboolean on_finished(gpointer data)
{
    Job *job = data;
    Executor *executor = job->executor;
    g_clear_pointer(&job->relay, relay_finish);
    gboolean stops_queue = job->error != NULL && job_option(job, "stop_on_error", TRUE) &&
                           !job_option(job, "silent", FALSE);
    gint64 quiet_ms = (g_get_monotonic_time() - executor->last_arrival) / 1000;
    if (stops_queue && quiet_ms < QUIET_MS && !executor->is_closing) {
        g_timeout_add((guint)(QUIET_MS - quiet_ms), on_finished, job);
        return G_SOURCE_REMOVE;
    }
    answer(job, report_outcome(job));
    if (stops_queue || executor->is_closing)
        abort_queued(executor);
    start_next(executor);
    return G_SOURCE_REMOVE;
}

static void work(gpointer task, gpointer engine)
{
    Job *job = task;
    if (job->error == NULL)
        engine_execute(engine, &job->request, relay_sink(job->relay), &job->error);
    g_idle_add_full(G_PRIORITY_DEFAULT, on_finished, job, NULL);
}

Executor *executor_new(Engine *engine, Channels *channels, History *history)
{
    Executor *executor = g_new(Executor, 1);
    *executor = (Executor){.engine = engine,
                           .channels = channels,
                           .history = history,
                           .worker = g_thread_pool_new(work, engine, 1, TRUE, NULL)};
    return executor;
}

void executor_free(Executor *executor)
{
    executor->is_closing = TRUE;
    executor_interrupt(executor);
    while (executor->running != NULL)
        g_main_context_iteration(NULL, TRUE);
    g_thread_pool_free(executor->worker, FALSE, TRUE);
    g_free(executor);
}

void executor_submit(Executor *executor, Channel channel, Message *request)
{
    Job *job = g_new(Job, 1);
    *job = (Job){.executor = executor, .channel = channel, .message = message_ref(request)};
    g_queue_push_tail(&executor->queued, job);
    executor->last_arrival = g_get_monotonic_time();
    if (executor->running == NULL)
        start_next(executor);
    else
        engine_expect(executor->engine, job_code(job));
}

void executor_interrupt(Executor *executor)
{
    if (executor->running != NULL)
        cancel_request(executor->running->request.cancel);
}

void executor_receive_input(Executor *executor, const Message *reply)
{
    const Job *job = executor->running;
    if (job == NULL || job->relay == NULL || !relay_accept_input(job->relay))
        return;
    const char *line = member_text(reply->content, "value", NULL);
    engine_send_input(executor->engine, g_strcmp0(line, "\x04") == 0 ? NULL : line);
}

const Message *executor_running(const Executor *executor)
{
    return executor->running != NULL ? executor->running->message : NULL;
}
