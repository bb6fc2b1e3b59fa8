#include "inspect/gpu_info.h"

#include "base/text.h"
#include "draw/labels.h"
#include "draw/table.h"

typedef char *(*Describe)(const gint64 *values, GpuValue which);

static char *as_count(const gint64 *values, GpuValue which)
{
    return label_count((guint64)MAX(values[which], 0));
}

static char *as_bytes(const gint64 *values, GpuValue which)
{
    return values[which] >= 0 ? text_bytes((double)values[which]) : g_strdup("-");
}

static char *as_capability(const gint64 *values, GpuValue which)
{
    int major = (int)values[which];
    int minor = (int)values[which + 1];
    return g_strdup_printf("%d.%d (sm_%d%d)", major, minor, major, minor);
}

static char *as_extents(const gint64 *values, GpuValue which)
{
    g_autofree char *x = as_count(values, which);
    g_autofree char *y = as_count(values, which + 1);
    g_autofree char *z = as_count(values, which + 2);
    return g_strdup_printf("%s × %s × %s", x, y, z);
}

/* The memory moves data on both edges of its clock. */
static char *as_bandwidth(const gint64 *values, GpuValue which)
{
    double bytes = 2e3 * (double)values[which] * (double)values[GPU_BUS_BITS] / 8;
    g_autofree char *gigabytes = label_count((guint64)CLAMP(bytes / 1e9 + 0.5, 0, 1e9));
    return bytes > 0 ? g_strconcat(gigabytes, " GB/s", NULL) : g_strdup("-");
}

static const struct {
    const char *name;
    Describe describe;
    GpuValue which;
} rows[] = {
    {"Compute capability", as_capability, GPU_MAJOR},
    {"Multiprocessors (SMs)", as_count, GPU_MULTIPROCESSORS},
    {"Memory", as_bytes, GPU_TOTAL_MEMORY},
    {"Free memory", as_bytes, GPU_FREE_MEMORY},
    {"Peak memory bandwidth", as_bandwidth, GPU_MEMORY_KHZ},
    {"L2 cache", as_bytes, GPU_L2_SIZE},
    {"Constant memory", as_bytes, GPU_CONSTANT_MEMORY},
    {"Warp size", as_count, GPU_WARP_SIZE},
    {"Threads per block", as_count, GPU_THREADS_PER_BLOCK},
    {"Block dimensions", as_extents, GPU_BLOCK_X},
    {"Grid dimensions", as_extents, GPU_GRID_X},
    {"Registers per block", as_count, GPU_REGISTERS_PER_BLOCK},
    {"Shared memory per block", as_bytes, GPU_SHARED_PER_BLOCK},
    {"Shared memory per block, opt-in", as_bytes, GPU_SHARED_PER_BLOCK_OPTIN},
    {"Shared memory per SM", as_bytes, GPU_SHARED_PER_MULTIPROCESSOR},
    {"Threads per SM", as_count, GPU_THREADS_PER_MULTIPROCESSOR},
    {"Blocks per SM", as_count, GPU_BLOCKS_PER_MULTIPROCESSOR},
};

void gpu_info_show(const Machine *machine, const char *title, const char *noun, EventSink sink)
{
    int count = (int)machine->gpus->len;
    g_autoptr(GPtrArray) headings = words_new();
    words_add(headings, "");
    for (int i = 0; i < count; i++)
        words_take(headings, g_strdup_printf("%s %d: %s", noun, i, machine_gpu(machine, i)->name));
    g_autoptr(Table) table = table_new(title, words_argv(headings));
    for (gsize row = 0; row < G_N_ELEMENTS(rows); row++) {
        table_add(table, "%s", rows[row].name);
        for (int i = 0; i < count; i++)
            table_take(table, rows[row].describe(machine_gpu(machine, i)->values, rows[row].which));
    }
    table_show(table, sink);
}

char *gpu_summary(const Gpu *gpu)
{
    g_autofree char *memory = text_bytes((double)gpu->values[GPU_TOTAL_MEMORY]);
    return g_strdup_printf("%s, sm_%d, %s", gpu->name, gpu_architecture(gpu), memory);
}
