#include "base/memory.h"

#include <string.h>

#include "base/files.h"
#include "base/text.h"

static gint64 number_in(const char *folder, const char *file, const char *literal, gint64 otherwise)
{
    g_autofree char *path = g_build_filename(folder, file, NULL);
    g_autofree char *text = file_read_text(path, NULL);
    g_auto(GStrv) match = text != NULL ? text_match(text, literal) : NULL;
    return match != NULL ? g_ascii_strtoll(match[1], NULL, 10) : otherwise;
}

/* -1 when /proc does not say. */
static gint64 process_memory(int pid, const char *file, const char *literal)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d", pid);
    gint64 kibibytes = number_in(folder, file, literal, -1);
    return kibibytes < 0 ? -1 : 1024 * kibibytes;
}

gint64 memory_resident(int pid)
{
    gint64 resident = process_memory(pid, "status", "^VmRSS:\\s*(\\d+)");
    return MAX(resident, 0);
}

/* gVisor does not report Pss, so fall back to the resident size. */
gint64 memory_of_process(int pid)
{
    gint64 share = process_memory(pid, "smaps_rollup", "^Pss:\\s*(\\d+)");
    return share >= 0 ? share : memory_resident(pid);
}

gint64 memory_unshared(int pid)
{
    gint64 dirty = process_memory(pid, "smaps_rollup", "^Private_Dirty:\\s*(\\d+)");
    gint64 clean = process_memory(pid, "smaps_rollup", "^Private_Clean:\\s*(\\d+)");
    return dirty >= 0 && clean >= 0 ? dirty + clean : memory_resident(pid);
}

/*
 * The memory left under the limits of a cgroup and its ancestors. Only anonymous memory counts as
 * used, since the page cache can be reclaimed.
 */
static gint64 room_in_cgroups(const char *root, const char *group, const char *limit_file)
{
    gint64 room = G_MAXINT64;
    g_autofree char *folder = g_strconcat(root, group, NULL);
    for (; strlen(folder) >= strlen(root); *strrchr(folder, '/') = '\0') {
        gint64 limit = number_in(folder, limit_file, "\\A(\\d+)", G_MAXINT64);
        room = MIN(room, limit - number_in(folder, "memory.stat", "^(?:anon|total_rss) (\\d+)", 0));
    }
    return MAX(room, 0);
}

gint64 memory_available(void)
{
    gint64 available = 1024 * number_in("/proc", "meminfo", "^MemAvailable:\\s*(\\d+)", 0);
    g_autofree char *groups = file_read_text("/proc/self/cgroup", NULL);
    g_auto(GStrv) unified = groups != NULL ? text_match(groups, "^0::(.*)") : NULL;
    g_auto(GStrv) legacy = groups != NULL ? text_match(groups, "^\\d+:memory:(.*)") : NULL;
    if (unified != NULL)
        available = MIN(available, room_in_cgroups("/sys/fs/cgroup", unified[1], "memory.max"));
    if (legacy != NULL)
        available = MIN(available, room_in_cgroups("/sys/fs/cgroup/memory", legacy[1],
                                                   "memory.limit_in_bytes"));
    return available;
}
