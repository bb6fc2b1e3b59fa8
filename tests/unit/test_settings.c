#include <string.h>

#include "base/text.h"
#include "cell/settings.h"

static Settings read_valid(char *const *env)
{
    Settings settings;
    g_assert_true(settings_read(env, &settings, NULL));
    return settings;
}

static void test_empty_means_unset(void)
{
    Settings settings = read_valid(WORDS("CUCELL_NVCC=", "CUCELL_FAST_BUILD="));
    g_assert_null(settings.nvcc);
    g_assert_true(settings.fast_build);
}

static void test_sizes(void)
{
    g_assert_cmpint(read_valid(WORDS("CUCELL_CACHE_SIZE=100")).cache_size, ==, 100);
    g_assert_cmpint(read_valid(WORDS("CUCELL_CACHE_SIZE=1.5k")).cache_size, ==, 1536);
    g_assert_cmpint(read_valid(WORDS("CUCELL_CACHE_SIZE= 3 GiB")).cache_size, ==, (gint64)3 << 30);
    g_assert_cmpint(read_valid(WORDS("CUCELL_CACHE_SIZE=999999999999999T")).cache_size, >, 0);
}

static void test_seconds_and_switches(void)
{
    Settings settings = read_valid(
        WORDS("CUCELL_IDLE_SECONDS=.5s", "CUCELL_WARM_GPU=Off", "CUCELL_FAST_BUILD=YES"));
    g_assert_cmpfloat(settings.idle_seconds, ==, 0.5);
    g_assert_false(settings.warm_gpu);
    g_assert_true(settings.fast_build);
}

static void test_a_bad_value_is_named_and_spoils_no_other(void)
{
    static char *const bad[] = {"CUCELL_CACHE_SIZE=1,5G", "CUCELL_CACHE_SIZE=-1",
                                "CUCELL_IDLE_SECONDS=nan", "CUCELL_FAST_BUILD=2"};
    for (gsize i = 0; i < G_N_ELEMENTS(bad); i++) {
        Settings settings;
        g_autoptr(GError) error = NULL;
        g_assert_false(settings_read(WORDS(bad[i], "CUCELL_WARM_GPU=0"), &settings, &error));
        g_assert_cmpint(strncmp(error->message, bad[i], strcspn(bad[i], "=")), ==, 0);
        g_assert_cmpint(settings.cache_size, ==, read_valid(WORDS(NULL)).cache_size);
        g_assert_false(settings.warm_gpu);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/settings/empty", test_empty_means_unset);
    g_test_add_func("/settings/sizes", test_sizes);
    g_test_add_func("/settings/seconds-and-switches", test_seconds_and_switches);
    g_test_add_func("/settings/bad-value", test_a_bad_value_is_named_and_spoils_no_other);
    return g_test_run();
}
