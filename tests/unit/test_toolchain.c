#include <string.h>

#include "base/files.h"
#include "base/text.h"
#include "toolchain/gpus.h"
#include "toolchain/plan.h"
#include "toolchain/simulated.h"

static char *transcript(const char *name)
{
    g_autofree char *path = g_strdup_printf("tests/fixtures/plans/%s.txt", name);
    char *text = file_read_text(path, NULL);
    g_assert_nonnull(text);
    return text;
}

static Plan *recorded_plan(const char *name)
{
    g_autofree char *text = transcript(name);
    return plan_parse(text);
}

static void test_plan_of_13(void)
{
    g_autoptr(Plan) plan = recorded_plan("13.0");
    g_assert_true(plan->is_understood);
    g_assert_cmpint(plan->version, ==, 13000);
    g_assert_cmpstr(plan->host_compiler, ==, "gcc");
    g_assert_cmpuint(plan->lanes->len, ==, 1);
    const DeviceLane *lane = plan->lanes->pdata[0];
    g_assert_cmpstr(lane->cicc[0], ==, "/usr/local/cuda/bin/../nvvm/bin/cicc");
    g_assert_cmpstr(step_file(lane->ptxas->pdata[0], "-o"), ==, "unit.cubin");
    g_assert_cmpuint(plan->device_link->len, ==, 3);
    g_assert_null(strstr(plan->library_dirs[0], "stubs"));
}

static void test_plan_of_12(void)
{
    g_autoptr(Plan) plan = recorded_plan("12.8-two-architectures");
    g_assert_true(plan->is_understood);
    g_assert_cmpint(plan->version, ==, 12080);
    g_assert_cmpuint(plan->lanes->len, ==, 2);
    g_assert_cmpuint(((DeviceLane *)plan->lanes->pdata[1])->ptxas->len, ==, 2);
}

static void test_plan_with_no_ptxas(void)
{
    g_autoptr(Plan) plan = recorded_plan("13.0-dlto");
    g_assert_true(plan->is_understood);
    g_assert_cmpuint(((DeviceLane *)plan->lanes->pdata[0])->ptxas->len, ==, 0);
    g_assert_true(words_contain(plan->device_link->pdata[0], "-dlto"));
}

static void test_unknown_steps_are_left_to_nvcc(void)
{
    g_autofree char *text = transcript("13.0");
    static const char *const changes[][2] = {{"#$ ptxas", "#$ novelty x\n#$ ptxas"},
                                             {"#$ ptxas", "#$ ptxas `id`"},
                                             {"#$ ptxas", "#$ ptxas >log"},
                                             {"#$ cudafe++", "# cudafe++"}};
    for (gsize i = 0; i < G_N_ELEMENTS(changes); i++) {
        g_autofree char *changed = text_replace(text, changes[i][0], changes[i][1]);
        g_autoptr(Plan) plan = plan_parse(changed);
        g_assert_false(plan->is_understood);
    }
}

static void test_architecture_flags(void)
{
    static const char *const cases[][3] = {
        {"sm_90", "", "-gencode=arch=compute_90,code=sm_90"},
        {"sm_90 sm_75 sm_90", "-O3",
         "-gencode=arch=compute_90,code=sm_90 -gencode=arch=compute_75,code=sm_75"},
        {"sm_87", "", "-gencode=arch=compute_86,code=sm_86"},
        {"sm_120", "", "-gencode=arch=compute_90,code=compute_90"},
        {"sm_60", "", ""},
        {"sm_90", "-arch sm_75", "-gencode=arch=compute_75,code=sm_90"},
        {"sm_90", "-arch=compute_90", "-gencode=arch=compute_90,code=sm_90"},
        {"sm_86", "-arch=sm_80", ""},
        {"sm_75", "-arch=sm_90", ""},
        {"sm_90", "-gencode arch=compute_75,code=sm_75", ""},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(GStrv) wanted = words_split(cases[i][0], NULL);
        g_auto(GStrv) given = words_split(cases[i][1], NULL);
        g_auto(GStrv) flags =
            architecture_flags(wanted, WORDS("sm_75", "sm_80", "sm_86", "sm_90"), given);
        g_autofree char *line = g_strjoinv(" ", flags);
        g_assert_cmpstr(line, ==, cases[i][2]);
    }
}

static void test_simulated_device_and_its_ptx(void)
{
    static const struct {
        const char *flags, *names;
        int architecture;
        const char *embedded;
    } cases[] = {
        {"-O3", "", 75, ""},
        {"", "sm_90 sm_80", 80, ""},
        {"-arch sm_60", "", 75, ""},
        {"-arch=sm_30", "sm_90", 90, ""},
        {"-arch=sm_90 -arch=compute_80", "", 80, "80"},
        {"-arch=compute_75 -code=sm_86", "", 86, "75"},
        {"-arch=all", "", 75, "75"},
        {"-gencode arch=compute_90a,code=sm_90a -DNAME=compute_80", "", 90, "90a"},
        {"-gencode=arch=compute_70,code=sm_70 -gencode=arch=compute_80,code=sm_80", "", 75,
         "70 80"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(GStrv) flags = words_split(cases[i].flags, NULL);
        g_auto(GStrv) names = words_split(cases[i].names, NULL);
        g_assert_cmpint(simulated_architecture(flags, names), ==, cases[i].architecture);
        g_auto(GStrv) added = simulated_build_flags(flags, cases[i].architecture);
        g_autofree char *line = g_strjoinv(" ", added);
        g_auto(GStrv) numbers = text_match_all(line, "code=compute_(\\w+)");
        g_autofree char *embedded = g_strjoinv(" ", numbers);
        g_assert_cmpstr(embedded, ==, cases[i].embedded);
    }
}

static char *problem_with(int driver, const char *capability, int toolkit)
{
    g_autoptr(GString) report = g_string_new(NULL);
    g_string_printf(report, "srun: queued\ncucell-driver %d 0\ncucell-gpu %s", driver, capability);
    for (GpuValue value = GPU_MINOR + 1; value < GPU_VALUE_COUNT; value++)
        g_string_append(report, " 1");
    g_string_append(report, " Tesla 100\n");
    g_autoptr(Machine) machine = machine_parse(report->str);
    return machine_problem(machine, toolkit, WORDS("sm_90", "sm_75"), WORDS(NULL));
}

static void test_set_up_problems(void)
{
    g_assert_null(problem_with(12040, "7 5", 12080));
    g_autofree char *old_driver = problem_with(12040, "7 5", 13000);
    g_assert_nonnull(strstr(old_driver, "up to 12.4, but nvcc is from CUDA 13.0"));
    g_autofree char *dropped = problem_with(13000, "6 0", 13000);
    g_assert_nonnull(strstr(dropped, "dropped this GPU: Tesla 100 is sm_60"));
}

static void test_hosted_notebooks_name_their_menu(void)
{
    static const char *const cases[][2] = {
        {"COLAB_RELEASE_TAG=1", "Runtime > Change runtime type"},
        {"COLAB_RELEASE_TAG=1 KAGGLE_URL_BASE=x", "Settings > Accelerator"},
        {"COLAB_RELEASE_TAG=1 KAGGLE_KERNEL_RUN_TYPE=Batch", "Settings > Accelerator"},
        {"COLAB_RELEASE_TAG=", "Install the driver"},
    };
    g_autoptr(Machine) machine = machine_parse("");
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(GStrv) env = words_split(cases[i][0], NULL);
        g_autofree char *problem = machine_problem(machine, 13000, WORDS("sm_75"), env);
        g_assert_nonnull(strstr(problem, cases[i][1]));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/plan/13.0", test_plan_of_13);
    g_test_add_func("/plan/12.8", test_plan_of_12);
    g_test_add_func("/plan/link-time-optimisation", test_plan_with_no_ptxas);
    g_test_add_func("/plan/unknown", test_unknown_steps_are_left_to_nvcc);
    g_test_add_func("/gpus/flags", test_architecture_flags);
    g_test_add_func("/gpus/simulated", test_simulated_device_and_its_ptx);
    g_test_add_func("/gpus/problems", test_set_up_problems);
    g_test_add_func("/gpus/hosted", test_hosted_notebooks_name_their_menu);
    return g_test_run();
}
