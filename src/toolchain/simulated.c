#include "toolchain/simulated.h"

#include "base/text.h"
#include "wire/simulated_device.h"

/* The values of -code and -gencode, and of the -arch that counts, in one line. */
static char *architecture_values(char *const *flags)
{
    g_autofree char *line = g_strjoinv(" ", (GStrv)flags);
    g_auto(GStrv) values =
        text_match_all(line, "(?:\\A| )(?:-gencode|--generate-code|-code|--gpu-code)[= ](\\S+)");
    g_autofree char *joined = g_strjoinv(" ", values);
    return g_strjoin(" ", joined, architecture_chosen(flags), NULL);
}

int simulated_architecture(char *const *flags, char *const *names)
{
    g_autofree char *values = architecture_values(flags);
    g_auto(GStrv) real = text_match_all(values, "(sm_\\d+)");
    g_auto(GStrv) virtual = text_match_all(values, "(compute_\\d+)");
    int by_flags = architecture_lowest(*real != NULL ? real : virtual);
    int by_names = architecture_lowest(names);
    return MAX(SIMULATED_ARCHITECTURE, MAX(by_flags, by_names));
}

Machine *machine_simulated(int architecture)
{
    Gpu gpu = {.name = SIMULATED_DEVICE_NAME};
    for (GpuValue value = 0; value < GPU_VALUE_COUNT; value++)
        gpu.values[value] = simulated_value(architecture, value);
    /* A T4's bandwidth says nothing of this machine's. */
    gpu.values[GPU_MEMORY_KHZ] = 0;
    Machine *machine = machine_parse("");
    g_array_append_val(machine->gpus, gpu);
    return machine;
}

GStrv simulated_reading_flags(char *const *flags)
{
    gboolean has_lines = words_contain(flags, "-G") || words_contain(flags, "--device-debug");
    return g_strdupv(WORDS("--no-compress", has_lines ? NULL : "-lineinfo"));
}

static void embed_ptx(GPtrArray *added, const char *number)
{
    g_autofree char *flag =
        g_strdup_printf("-gencode=arch=compute_%s,code=compute_%s", number, number);
    if (!words_contain(words_argv(added), flag))
        words_add(added, flag);
}

GStrv simulated_build_flags(char *const *flags, int architecture)
{
    GPtrArray *added = words_new();
    g_autofree char *values = architecture_values(flags);
    /* nvcc compiles these already, so keeping their PTX costs nothing. */
    g_auto(GStrv) compiled = text_match_all(values, "compute_(\\d+[af]?)");
    for (char **number = compiled; *number != NULL; number++)
        embed_ptx(added, *number);
    /* -arch=all keeps the PTX of only the newest. */
    const char *chosen = architecture_chosen(flags);
    g_autofree char *own = g_strdup_printf("%d", architecture);
    if (chosen != NULL && g_str_has_prefix(chosen, "all"))
        embed_ptx(added, own);
    g_auto(GStrv) reading = simulated_reading_flags(flags);
    words_add_all(added, reading);
    return words_finish(added);
}
