#include <signal.h>
#include <string.h>
#include <sys/resource.h>

#include "base/emit.h"
#include "base/files.h"
#include "base/text.h"
#include "engine/output/limiter.h"

typedef struct {
    Folder *folder;
    Settings settings;
    Limiter *limiter;
    GString *streams[2];
    GString *notes; /* the text of every display, a line each */
    guint displays;
    char *before_input;
} Fixture;

static void record(const Event *event, gpointer data)
{
    Fixture *f = data;
    if (event->type == EVENT_DISPLAY) {
        g_string_append_printf(f->notes, "%s\n", event->display->text);
        f->displays++;
    } else if (event->type == EVENT_INPUT_WANTED) {
        f->before_input = g_strdup(f->streams[EVENT_STDOUT]->str);
    } else {
        g_string_append_len(f->streams[event->type], event->bytes, (gssize)event->size);
    }
}

static void set_up(Fixture *f, gconstpointer test)
{
    (void)test;
    *f = (Fixture){.folder = folder_new(g_get_tmp_dir(), NULL),
                   .settings = {.cache_size = 1 << 30,
                                .output_limit = 100,
                                .output_file_limit = 1 << 20,
                                .display_limit = 1000},
                   .streams = {g_string_new(NULL), g_string_new(NULL)},
                   .notes = g_string_new(NULL)};
}

static void tear_down(Fixture *f, gconstpointer test)
{
    (void)test;
    folder_free(f->folder);
    g_string_free(f->streams[EVENT_STDOUT], TRUE);
    g_string_free(f->streams[EVENT_STDERR], TRUE);
    g_string_free(f->notes, TRUE);
    g_free(f->before_input);
}

static EventSink sink(Fixture *f)
{
    if (f->limiter == NULL)
        f->limiter = limiter_new((EventSink){record, f}, &f->settings, f->folder->path);
    return limiter_sink(f->limiter);
}

static void finish(Fixture *f)
{
    g_clear_pointer(&f->limiter, limiter_finish);
}

static void print(Fixture *f, const char *text)
{
    emit_bytes(sink(f), EVENT_STDOUT, text, strlen(text));
}

/* Each line is 9 bytes, and costs 10. */
static void print_lines(Fixture *f, int count)
{
    for (int i = 0; i < count; i++) {
        g_autofree char *line = g_strdup_printf("%08d\n", i);
        print(f, line);
    }
}

static guint file_count(const Fixture *f)
{
    g_auto(GStrv) paths = files_matching(f->folder->path, "output-*");
    return g_strv_length(paths);
}

static char *saved_text(const Fixture *f)
{
    g_auto(GStrv) path = text_match(f->notes->str, "left out\\..* is in (.*)$");
    return file_read_text(path[1], NULL);
}

static void test_output_at_the_limit_is_untouched(Fixture *f)
{
    print_lines(f, 10);
    finish(f);
    g_assert_cmpuint(f->streams[EVENT_STDOUT]->len, ==, 90);
    g_assert_cmpuint(f->displays + file_count(f), ==, 0);
}

static void test_start_end_and_file(Fixture *f)
{
    print_lines(f, 50000);
    emit_bytes(sink(f), EVENT_STDERR, "oops\n", 5);
    finish(f);
    const char *shown = f->streams[EVENT_STDOUT]->str;
    g_assert_true(text_matches(shown, "\\A(0000000\\d\n){10}(0004999\\d\n){9}\\z"));
    g_assert_cmpstr(f->streams[EVENT_STDERR]->str, ==, "oops\n");
    g_assert_nonnull(strstr(f->notes->str, "CUCELL_OUTPUT_LIMIT"));
    g_autofree char *saved = saved_text(f);
    g_assert_true(g_str_has_prefix(saved, "00000010\n"));
    g_assert_cmpuint(strlen(saved), ==, (50000 - 10) * 9 + 5);
}

static void test_nothing_is_lost_when_the_rest_fits_the_end(Fixture *f)
{
    print_lines(f, 20);
    finish(f);
    g_assert_cmpuint(f->streams[EVENT_STDOUT]->len, ==, 180);
    g_assert_null(strstr(f->notes->str, "left out"));
    g_assert_cmpuint(file_count(f), ==, 0);
}

static void test_cost_is_that_of_json(Fixture *f)
{
    g_autofree char *escapes = g_strnfill(1000, '\033');
    print(f, escapes);
    finish(f);
    g_assert_cmpuint(f->streams[EVENT_STDOUT]->len, ==, 16 + 16);
}

static void test_cuts_keep_characters_whole(Fixture *f)
{
    g_autoptr(GString) text = g_string_new(NULL);
    while (text->len < 200000)
        g_string_append(text, "€");
    print(f, text->str);
    finish(f);
    g_assert_cmpint(g_utf8_strlen(f->streams[EVENT_STDOUT]->str, -1), ==, 33 + 33);
    g_assert_true(g_utf8_validate(f->streams[EVENT_STDOUT]->str, -1, NULL));
}

static void test_file_limit(Fixture *f)
{
    f->settings.output_file_limit = 500;
    print_lines(f, 1000);
    finish(f);
    g_autofree char *saved = saved_text(f);
    g_assert_cmpuint(strlen(saved), ==, 500);
    g_assert_nonnull(strstr(f->notes->str, "CUCELL_OUTPUT_FILE_LIMIT"));
}

static void test_files_stay_while_the_cache_has_room(Fixture *f)
{
    for (int cell = 0; cell < 6; cell++) {
        print_lines(f, 100);
        finish(f);
    }
    g_assert_cmpuint(file_count(f), ==, 6);

    g_auto(GStrv) paths = files_matching(f->folder->path, "output-*");
    g_autoptr(GMappedFile) one = g_mapped_file_new(paths[0], FALSE, NULL);
    f->settings.cache_size = 4 * (gint64)g_mapped_file_get_length(one);
    g_string_truncate(f->notes, 0);
    g_usleep(20000); /* a file's time is that of the last tick */
    print_lines(f, 100);
    finish(f);
    g_assert_cmpuint(file_count(f), ==, 3);
    g_autofree char *latest = saved_text(f);
    g_assert_nonnull(latest);
}

static void test_a_failed_write_loses_only_the_file(Fixture *f)
{
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    (void)signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, usual.rlim_max});
    print_lines(f, 1000);
    finish(f);
    setrlimit(RLIMIT_FSIZE, &usual);
    g_assert_true(g_str_has_suffix(f->streams[EVENT_STDOUT]->str, "00000999\n"));
    g_assert_nonnull(strstr(f->notes->str, "Cannot save"));
    g_assert_cmpuint(file_count(f), ==, 0);
}

static void test_a_prompt_shows_after_the_cut(Fixture *f)
{
    print_lines(f, 1000);
    print(f, "Name? ");
    sink(f).receive(&(Event){.type = EVENT_INPUT_WANTED}, sink(f).data);
    print(f, "Hello\n");
    finish(f);
    g_assert_true(g_str_has_suffix(f->before_input, "00000999\nName? "));
    g_assert_true(g_str_has_suffix(f->streams[EVENT_STDOUT]->str, "00000999\nName? Hello\n"));
}

static void test_display_size(Fixture *f)
{
    g_autofree char *html = g_strnfill(400, 'x');
    for (int i = 0; i < 5; i++)
        emit_display(sink(f), &(Display){.text = "rich", .html = html});
    emit_note(sink(f), "a note");
    finish(f);
    g_assert_true(g_str_has_prefix(f->notes->str, "rich\nrich\na note\n3 displays are left out"));
    g_assert_nonnull(strstr(f->notes->str, "CUCELL_DISPLAY_LIMIT"));
}

static void test_display_count(Fixture *f)
{
    f->settings.display_limit = 1 << 20;
    for (int i = 0; i < 5000; i++)
        emit_display(sink(f), &(Display){.text = "", .html = ""});
    g_assert_cmpuint(f->displays, ==, 1000);
    for (int i = 0; i < 5000; i++)
        emit_note(sink(f), "plain");
    g_assert_cmpuint(f->displays, ==, 1100);
    finish(f);
}

static void test_an_animation_keeps_its_last_frame(Fixture *f)
{
    g_autofree char *frame = g_strnfill(990, 'x');
    g_autofree char *larger = g_strnfill(1100, 'x');
    for (int i = 0; i < 5000; i++)
        emit_display(sink(f), &(Display){.text = "", .html = frame, .id = "a", .is_update = i > 0});
    emit_display(sink(f), &(Display){.text = "last", .html = larger, .id = "a", .is_update = TRUE});
    finish(f);
    g_assert_true(g_str_has_suffix(f->notes->str, "last\n"));
}

static void run(Fixture *f, gconstpointer test)
{
    ((void (*)(Fixture *))test)(f);
}

#define ADD(name) g_test_add("/limiter/" #name, Fixture, test_##name, set_up, run, tear_down)

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD(output_at_the_limit_is_untouched);
    ADD(start_end_and_file);
    ADD(nothing_is_lost_when_the_rest_fits_the_end);
    ADD(cost_is_that_of_json);
    ADD(cuts_keep_characters_whole);
    ADD(file_limit);
    ADD(files_stay_while_the_cache_has_room);
    ADD(a_failed_write_loses_only_the_file);
    ADD(a_prompt_shows_after_the_cut);
    ADD(display_size);
    ADD(display_count);
    ADD(an_animation_keeps_its_last_frame);
    return g_test_run();
}
