#include "kernel/relay.h"

#include "base/emit.h"
#include "base/text.h"
#include "kernel/outbox.h"

/* Each batch earns a pause before the next. jupyter_server drops output past 1,000 messages a
 * second, and counts their headers against its limit on bytes, so this keeps to a third of that. */
enum {
    BATCH_US = 25000,
    MESSAGE_US = 3000,
    BYTES_PER_US = 50,
    BURST_US = 100000, /* what a quiet cell may have saved up, so that its output leaves at once */
    RETRY_US = 10000,
};

/* What each cell may still send to a stalled client, for the sake of any other client. */
enum { STALLED_ALLOWANCE = 64 << 10 };

typedef enum { INPUT_NONE, INPUT_WANTED, INPUT_REQUESTED } InputState;

struct Relay {
    GSource source;
    Channels *channels;
    const Message *request;
    const Cancel *cancel;
    Outbox *outbox;
    gint64 next_batch;
    gsize sent, dropped;
    InputState input;
};

static void publish(Relay *relay, const Output *output)
{
    if (member_switch(relay->request->content, "silent", FALSE))
        return;
    if (output->type == EVENT_DISPLAY)
        channels_publish(relay->channels,
                         output->is_update ? "update_display_data" : "display_data", relay->request,
                         json_incref(output->display));
    else
        channels_publish(relay->channels, "stream", relay->request,
                         json_pack("{ss ss%}", "name",
                                   output->type == EVENT_STDOUT ? "stdout" : "stderr", "text",
                                   output->text->str, output->text->len));
}

static void deliver(Relay *relay, const Output *output, Readers readers)
{
    if (output->type == EVENT_INPUT_WANTED) {
        relay->input = MAX(relay->input, INPUT_WANTED);
    } else if (readers == READERS_STALLED && relay->sent + output->size > STALLED_ALLOWANCE) {
        relay->dropped += output->size;
    } else {
        relay->sent += output->size + MESSAGE_OVERHEAD;
        publish(relay, output);
    }
}

/* Returns the pause that the batch has earned. */
static gint64 send_batch(Relay *relay, Readers readers)
{
    GQueue outputs = outbox_take(relay->outbox);
    gint64 pause = 0;
    while (!g_queue_is_empty(&outputs)) {
        g_autoptr(Output) output = g_queue_pop_head(&outputs);
        deliver(relay, output, readers);
        pause += MESSAGE_US + (gint64)output->size / BYTES_PER_US;
    }
    return pause > 0 ? MAX(pause, BATCH_US) : 0;
}

/* FALSE while the client's stdin socket has yet to connect, which a quick cell can outrun. */
static gboolean request_input(Relay *relay)
{
    if (relay->input == INPUT_WANTED &&
        channels_send(relay->channels, CHANNEL_STDIN, "input_request", relay->request,
                      json_pack("{ss sb}", "prompt", "", "password", FALSE)))
        relay->input = INPUT_REQUESTED;
    return relay->input != INPUT_WANTED;
}

static gboolean dispatch(GSource *source, GSourceFunc callback, gpointer data)
{
    (void)callback, (void)data;
    Relay *relay = (Relay *)source;
    gint64 now = g_get_monotonic_time();
    Readers readers = channels_readers(relay->channels);
    if (now < relay->next_batch ||
        (readers == READERS_BEHIND && !cancel_is_requested(relay->cancel))) {
        g_source_set_ready_time(source, now + RETRY_US);
        return G_SOURCE_CONTINUE;
    }
    g_source_set_ready_time(source, -1);
    relay->next_batch = MAX(relay->next_batch, now - BURST_US) + send_batch(relay, readers);
    if (!request_input(relay))
        g_source_set_ready_time(source, now + RETRY_US);
    return G_SOURCE_CONTINUE;
}

static void wake(gpointer source)
{
    g_source_set_ready_time(source, 0);
}

Relay *relay_new(Channels *channels, const Message *request, const Cancel *cancel)
{
    static GSourceFuncs functions = {.dispatch = dispatch};
    Relay *relay = (Relay *)g_source_new(&functions, sizeof *relay);
    relay->channels = channels;
    relay->request = request;
    relay->cancel = cancel;
    relay->outbox = outbox_new(wake, relay);
    g_source_attach(&relay->source, NULL);
    return relay;
}

static void report_dropped(Relay *relay)
{
    g_autofree char *size = text_bytes((double)relay->dropped);
    emit_note(relay_sink(relay),
              "%s of output was dropped, because a client of this kernel has stopped reading.",
              size);
    send_batch(relay, READERS_KEEP_UP);
}

void relay_finish(Relay *relay)
{
    outbox_finish(relay->outbox);
    send_batch(relay, channels_readers(relay->channels));
    if (relay->dropped > 0)
        report_dropped(relay);
    outbox_free(relay->outbox);
    g_source_destroy(&relay->source);
    g_source_unref(&relay->source);
}

EventSink relay_sink(Relay *relay)
{
    return outbox_sink(relay->outbox);
}

gboolean relay_accept_input(Relay *relay)
{
    if (relay->input != INPUT_REQUESTED)
        return FALSE;
    relay->input = INPUT_NONE;
    return TRUE;
}
