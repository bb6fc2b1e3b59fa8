/* The simulator's counts and progress, as frames of any bytes. */
#include "cell/source.h"
#include "inspect/kernel_progress.h"
#include "inspect/line_profile.h"
#include "wire/simulator_run.h"

static void check_display(const Event *event, gpointer unused)
{
    (void)unused;
    g_assert_true(g_utf8_validate(event->display->text, -1, NULL));
    g_assert_true(event->display->html == NULL || g_utf8_validate(event->display->html, -1, NULL));
}

/* Random bytes are rarely a whole frame, so they are also given as the lines of one. */
static GByteArray *as_lines(const guint8 *data, gsize size)
{
    ProfiledLaunch launch = {.kernel = "_Z1kv", .line_count = size / sizeof(ProfiledLine)};
    GByteArray *frame = g_byte_array_new();
    g_byte_array_append(frame, (const guint8 *)&launch, sizeof launch);
    g_byte_array_append(frame, data, launch.line_count * sizeof(ProfiledLine));
    return g_byte_array_append(frame, (const guint8 *)CELL_FILE_NAME, sizeof CELL_FILE_NAME);
}

int LLVMFuzzerTestOneInput(const guint8 *data, gsize size)
{
    EventSink sink = {check_display, NULL};
    g_autoptr(GPtrArray) sources = sources_new();
    g_ptr_array_add(sources, source_new(CELL_FILE_NAME, "int main() {}", 1));
    Places places = {sources, 1, "/absent", NULL};
    g_autoptr(LineProfile) profile = line_profile_new(&places);
    g_autoptr(GByteArray) frame = as_lines(data, size);
    line_profile_add(profile, data, size);
    line_profile_add(profile, frame->data, frame->len);
    line_profile_show(profile, sink);
    StatusLine line = status_line(sink);
    kernel_progress_show(&line, data, size);
    return 0;
}
