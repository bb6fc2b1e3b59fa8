#include "base/files.h"
#include "compile/tools/failure.h"

/* Each transcript in tests/fixtures/failures is named after its right answer. */
static void test_transcripts(void)
{
    static const char *const names[] = {
        [FAILURE_UNEXPLAINED] = "unexplained", [FAILURE_OF_TOOL] = "tool",
        [FAILURE_OF_SHORTCUT] = "shortcut",    [FAILURE_AT_LINE] = "line",
        [FAILURE_OF_SYMBOLS] = "symbols",      [FAILURE_REFUSED] = "refused",
    };
    for (Failure failure = 0; failure < G_N_ELEMENTS(names); failure++) {
        g_autofree char *pattern = g_strconcat(names[failure], "-*.log", NULL);
        g_auto(GStrv) paths = files_matching("tests/fixtures/failures", pattern);
        g_assert_nonnull(paths[0]);
        for (char **path = paths; *path != NULL; path++) {
            g_autofree char *log = file_read_text(*path, NULL);
            g_test_message("%s", *path);
            g_assert_cmpstr(names[failure_classify(log)], ==, names[failure]);
        }
    }
}

static void test_errors_in_emptied_functions(void)
{
    g_assert_cmpint(failure_classify("/c++/12/bits/basic_string.h(4352): error: no"), ==,
                    FAILURE_OF_SHORTCUT);
    g_assert_cmpint(failure_classify("/c++/12/bits/specfun.h:43:5: error: no"), ==,
                    FAILURE_OF_SHORTCUT);
    g_assert_cmpint(failure_classify("cell.cu(4): error: no\nbits/basic_string.h(9): note"), ==,
                    FAILURE_AT_LINE);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/failure/transcripts", test_transcripts);
    g_test_add_func("/failure/emptied-functions", test_errors_in_emptied_functions);
    return g_test_run();
}
