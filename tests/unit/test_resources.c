/* The block sizes that code shows, and the table of GPUs. */
#include "base/text.h"
#include "inspect/block_sizes.h"
#include "inspect/gpu_info.h"
#include "inspect/resources.h"
#include "shown.h"
#include "wire/occupancy.h"

static void test_block_sizes(void)
{
    static const char *const cases[][2] = {
        {"k<<<1, 256>>>(p); k<<<2, 256>>>(p); other<<<1, 8>>>(p);", "256/0 "},
        {"k<float, 4><<<f(a, b), 1 << 7, 4 * sizeof(double), stream>>>(p);", "128/32 "},
        {"k<<<g,\n dim3(8, 4, 2)>>>(p); k<<<g, {2, 3}>>>(p);", "64/0 6/0 "},
        {"#define T (8 + 8)\ndim3 g(n / T), b(T, T); k<<<g, b>>>(p);", "256/0 "},
        {"const int a = 64u, b = a / 2; dim3 c = dim3(b); k<<<1, c>>>(p);", "32/0 "},
        {"int t = 32; t = 64; k<<<1, t>>>(p);", "-1/0 "},
        {"for (int t = 32; t < 999; t *= 2) k<<<1, t>>>(p);", "-1/0 "},
        {"int t = 32; choose(&t); k<<<1, t>>>(p);", "-1/0 "},
        {"int t = 32; void f(int t) { k<<<1, t>>>(p); }", "-1/0 "},
        {"dim3 b(4); b.y = 2; k<<<1, b>>>(p);", "-1/0 "},
        {"k<<<1, 64, bytes>>>(p); k<<<1, min(n, 64)>>>(p);", "64/-1 -1/0 "},
        {"int t = 1 ? 2 : 3; k<<<1, t>>>(p);", "-1/0 "},
        {"#define A B\n#define B A\nk<<<1, A, 1 / 0>>>(p);", "-1/-1 "},
        {"k<<<1, 99999999999999999999 * 9, 1 << 99>>>(p); k<<<", "-1/-1 "},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GArray) sizes = block_sizes_find(cases[i][0], "k");
        g_autoptr(GString) found = g_string_new(NULL);
        for (guint j = 0; j < sizes->len; j++)
            g_string_append_printf(found, "%d/%d ", g_array_index(sizes, BlockSize, j).threads,
                                   g_array_index(sizes, BlockSize, j).dynamic_shared);
        g_test_message("%s", cases[i][0]);
        g_assert_cmpstr(found->str, ==, cases[i][1]);
    }
}

static void test_warnings_stay_in_the_log(void)
{
    g_autofree char *log =
        resources_remove_from("ptxas info    : Function properties for _Z1kv\n"
                              "    0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads\n"
                              "ptxas warning : Stack size cannot be determined\n"
                              "nvlink info    : 0 bytes gmem\n");
    g_assert_cmpstr(log, ==, "ptxas warning : Stack size cannot be determined\n");
}

/* The values are those of CUDA 13.5's cuda_occupancy.h and cuda::arch_traits. */
static void test_sm_107(void)
{
    const Multiprocessor *sm = multiprocessor_of(architecture_number("sm_107a"));
    g_assert_cmpint(occupancy_of(sm, (BlockNeeds){256, 32, 0, 1}).blocks, ==, 4);
    g_assert_cmpint(occupancy_of(sm, (BlockNeeds){32, 32, 0, 1}).blocks, ==, 16);
    g_assert_cmpint(occupancy_of(sm, (BlockNeeds){32, 32, 0, 3}).blocks, ==, 5);
    g_assert_cmpint(occupancy_of(sm, (BlockNeeds){32, 32, 48 << 10, 1}).blocks, ==, 4);
}

static void test_unknown_architectures_have_no_limits(void)
{
    static const int unknown[] = {0, 35, 91, 104, 108, 122, 130, 1070};
    for (gsize i = 0; i < G_N_ELEMENTS(unknown); i++)
        g_assert_null(multiprocessor_of(unknown[i]));
}

static void test_gpu_info(void)
{
    Gpu gpu = {"A <GPU>",
               {[GPU_MAJOR] = 7,
                [GPU_MINOR] = 5,
                [GPU_GRID_X] = G_MAXINT,
                [GPU_GRID_Y] = 65535,
                [GPU_GRID_Z] = 65535,
                [GPU_MEMORY_KHZ] = 5001000,
                [GPU_BUS_BITS] = 256,
                [GPU_FREE_MEMORY] = 3LL << 30}};
    g_autoptr(Machine) machine = machine_parse("cucell-driver 12080 0\n");
    g_array_append_val(machine->gpus, gpu);
    gpu.values[GPU_FREE_MEMORY] = -1;
    g_array_append_val(machine->gpus, gpu);
    shown_reset();
    gpu_info_show(machine, "2 GPUs", "GPU", shown_sink);
    assert_has(shown(0)->text, "2 GPUs");
    assert_has(shown(0)->text, "7.5 (sm_75)");
    assert_has(shown(0)->text, "320 GB/s");
    assert_has(shown(0)->text, "2,147,483,647 × 65,535 × 65,535");
    g_assert_true(text_matches(shown(0)->text, "^Free memory +3 GiB +-$"));
    assert_has(shown(0)->html, "GPU 1: A &lt;GPU&gt;");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/resources/block-sizes", test_block_sizes);
    g_test_add_func("/resources/warnings-stay-in-the-log", test_warnings_stay_in_the_log);
    g_test_add_func("/occupancy/sm-107", test_sm_107);
    g_test_add_func("/occupancy/unknown", test_unknown_architectures_have_no_limits);
    g_test_add_func("/gpu-info/table", test_gpu_info);
    return g_test_run();
}
