#include <string.h>

#include "base/emit.h"
#include "kernel/outbox.h"

static void ignore_wake(gpointer data)
{
    (void)data;
}

static void print(Outbox *outbox, EventType stream, const char *text)
{
    emit_bytes(outbox_sink(outbox), stream, text, strlen(text));
}

static void show(Outbox *outbox, Display display)
{
    emit_display(outbox_sink(outbox), &display);
}

/* Each waiting output as kind(text), with 0 for NUL. */
static char *take_summary(Outbox *outbox)
{
    GString *summary = g_string_new(NULL);
    for (GQueue outputs = outbox_take(outbox); !g_queue_is_empty(&outputs);) {
        g_autoptr(Output) output = g_queue_pop_head(&outputs);
        const char *kinds[] = {"out(", "err(", output->is_update ? "update(" : "show(", "input("};
        g_string_append(summary, kinds[output->type]);
        for (gsize i = 0; output->text != NULL && i < output->text->len; i++)
            g_string_append_c(summary, output->text->str[i] != '\0' ? output->text->str[i] : '0');
        const json_t *data = json_object_get(output->display, "data");
        g_string_append_printf(summary, "%s)", member_text(data, "text/plain", ""));
    }
    return g_string_free(summary, FALSE);
}

static void assert_takes(Outbox *outbox, const char *expected)
{
    g_autofree char *summary = take_summary(outbox);
    g_assert_cmpstr(summary, ==, expected);
}

static void test_order(void)
{
    g_autoptr(Outbox) outbox = outbox_new(ignore_wake, NULL);
    print(outbox, EVENT_STDOUT, "a");
    print(outbox, EVENT_STDOUT, "b");
    print(outbox, EVENT_STDERR, "c");
    print(outbox, EVENT_STDOUT, "d");
    show(outbox, (Display){.text = "bad \xff"});
    print(outbox, EVENT_STDOUT, "e");
    assert_takes(outbox, "out(ab)err(c)out(d)show(bad �)out(e)");
}

static void test_text_cut_anywhere(void)
{
    static const char bytes[] = "é😀\xff\0\xe2\0x\xed\xa0\x80\xf0\x9f";
    for (gsize cut = 0; cut < sizeof bytes; cut++) {
        g_autoptr(Outbox) outbox = outbox_new(ignore_wake, NULL);
        emit_bytes(outbox_sink(outbox), EVENT_STDOUT, bytes, cut);
        emit_bytes(outbox_sink(outbox), EVENT_STDOUT, bytes + cut, sizeof bytes - 1 - cut);
        outbox_finish(outbox);
        assert_takes(outbox, "out(é😀�0�0x����)");
    }
}

static void test_alternating_streams_make_few_messages(void)
{
    g_autoptr(Outbox) outbox = outbox_new(ignore_wake, NULL);
    for (int i = 0; i < 10000; i++)
        print(outbox, i % 2 == 0 ? EVENT_STDOUT : EVENT_STDERR, "x");
    GQueue outputs = outbox_take(outbox);
    g_assert_cmpuint(outputs.length, <, 20);
    gsize sizes[2] = {0};
    while (!g_queue_is_empty(&outputs)) {
        g_autoptr(Output) output = g_queue_pop_head(&outputs);
        sizes[output->type] += output->text->len;
    }
    g_assert_true(sizes[EVENT_STDOUT] == 5000 && sizes[EVENT_STDERR] == 5000);
}

static void test_only_the_last_update_is_kept(void)
{
    g_autoptr(Outbox) outbox = outbox_new(ignore_wake, NULL);
    show(outbox, (Display){.text = "1", .id = "a"});
    show(outbox, (Display){.text = "other", .id = "b"});
    show(outbox, (Display){.text = "2", .id = "a", .is_update = TRUE});
    assert_takes(outbox, "show(2)show(other)");
    for (int i = 0; i < 3; i++) {
        print(outbox, EVENT_STDOUT, "x");
        show(outbox, (Display){.text = i < 2 ? "3" : "last", .id = "a", .is_update = TRUE});
    }
    assert_takes(outbox, "out(xxx)update(last)");
}

static void test_a_brief_status_is_never_sent(void)
{
    g_autoptr(Outbox) outbox = outbox_new(ignore_wake, NULL);
    show(outbox, (Display){.text = "working", .id = "s", .is_status = TRUE});
    show(outbox, (Display){.text = "", .id = "s", .is_status = TRUE, .is_update = TRUE});
    assert_takes(outbox, "");
}

static void test_image(void)
{
    g_autoptr(Outbox) outbox = outbox_new(ignore_wake, NULL);
    g_autoptr(GBytes) image = g_bytes_new_static("PNG", 3);
    show(outbox,
         (Display){.text = "t", .image = image, .image_type = "image/png", .image_width = 9});
    GQueue outputs = outbox_take(outbox);
    g_autoptr(Output) output = g_queue_pop_head(&outputs);
    g_autofree char *content = json_dumps(output->display, JSON_COMPACT);
    g_assert_cmpstr(content, ==,
                    "{\"data\":{\"text/plain\":\"t\",\"image/png\":\"UE5H\"},"
                    "\"metadata\":{\"image/png\":{\"width\":9}},\"transient\":{}}");
}

enum { CHUNK = 64 << 10, FLOOD = 16 << 20 };

static gpointer flood(gpointer outbox)
{
    g_autofree char *chunk = g_strnfill(CHUNK, 'x');
    for (int i = 0; i < FLOOD / CHUNK; i++)
        print(outbox, EVENT_STDOUT, chunk);
    return NULL;
}

static void test_a_full_outbox_blocks(void)
{
    g_autoptr(Outbox) outbox = outbox_new(ignore_wake, NULL);
    GThread *writer = g_thread_new("flood", flood, outbox);
    for (gsize received = 0; received < FLOOD; g_usleep(10000)) {
        GQueue outputs = outbox_take(outbox);
        g_autoptr(Output) output = g_queue_pop_head(&outputs);
        gsize size = output != NULL ? output->text->len : 0;
        g_assert_cmpuint(size, <=, (1 << 20) + CHUNK);
        received += size;
    }
    g_thread_join(writer);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/outbox/order", test_order);
    g_test_add_func("/outbox/text-cut-anywhere", test_text_cut_anywhere);
    g_test_add_func("/outbox/alternating-streams", test_alternating_streams_make_few_messages);
    g_test_add_func("/outbox/last-update", test_only_the_last_update_is_kept);
    g_test_add_func("/outbox/brief-status", test_a_brief_status_is_never_sent);
    g_test_add_func("/outbox/image", test_image);
    g_test_add_func("/outbox/blocks", test_a_full_outbox_blocks);
    return g_test_run();
}
