#include "base/inherited.h"

#include <sched.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"

/* Tools get descriptors with fixed numbers up to 200, and each paused tool holds a few of ours. */
enum { FEWEST_FILES = 256, USUAL_FILES = 1024 };

static GMutex lock;
static struct rlimit file_limit; /* all zeros until it is read */
static gint copied_umask = -1;

static int umask_of(const char *status)
{
    const char *line = strstr(status, "\nUmask:");
    return line != NULL ? (int)g_ascii_strtoull(strchr(line, ':') + 1, NULL, 8) : -1;
}

static void copy_limits(int thread)
{
    for (__rlimit_resource_t resource = 0; resource < RLIM_NLIMITS; resource++) {
        struct rlimit limit;
        if (prlimit(thread, resource, NULL, &limit) != 0)
            continue;
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
        if (resource == RLIMIT_NOFILE)
            file_limit = limit;
        else
            setrlimit(resource, &limit);
    }
}

/* Priority and affinity belong to each thread, and any of ours may start a program. */
static void copy_scheduling(int thread)
{
    cpu_set_t wanted;
    cpu_set_t own;
    int priority = getpriority(PRIO_PROCESS, (id_t)thread);
    if (sched_getaffinity(thread, sizeof wanted, &wanted) != 0 ||
        sched_getaffinity(0, sizeof own, &own) != 0 ||
        (CPU_EQUAL(&wanted, &own) && priority == getpriority(PRIO_PROCESS, 0)))
        return;
    g_auto(GStrv) threads = folder_list("/proc/self/task");
    for (char **id = threads; *id != NULL; id++) {
        sched_setaffinity(text_to_int(*id), sizeof wanted, &wanted);
        setpriority(PRIO_PROCESS, (id_t)text_to_int(*id), priority);
    }
}

void inherited_copy_from(int thread)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/status", getppid(), thread);
    g_autofree char *status = file_read_text(path, NULL);
    if (status == NULL)
        return;
    int mask = umask_of(status);
    if (mask >= 0)
        umask((mode_t)mask);
    g_atomic_int_set(&copied_umask, mask);
    copy_limits(thread);
    copy_scheduling(thread);
}

struct rlimit inherited_file_limit(void)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (file_limit.rlim_max == 0)
        getrlimit(RLIMIT_NOFILE, &file_limit);
    return file_limit;
}

gboolean inherited_make_room_for_files(GError **error)
{
    struct rlimit users = inherited_file_limit();
    struct rlimit own;
    getrlimit(RLIMIT_NOFILE, &own);
    if (own.rlim_max < FEWEST_FILES)
        return fail(error, ERROR_SETUP,
                    "cucell needs to open %d files, but the limit (ulimit -n) is %lu.",
                    FEWEST_FILES, own.rlim_max);
    own.rlim_cur = MIN(MAX(users.rlim_cur, USUAL_FILES), own.rlim_max);
    setrlimit(RLIMIT_NOFILE, &own);
    return TRUE;
}

void inherited_hash(Hash *hash)
{
    struct {
        struct rlimit limits[RLIM_NLIMITS];
        cpu_set_t processors;
        int mask, priority;
    } state = {.mask = g_atomic_int_get(&copied_umask), .priority = getpriority(PRIO_PROCESS, 0)};
    for (__rlimit_resource_t resource = 0; resource < RLIM_NLIMITS; resource++)
        getrlimit(resource, &state.limits[resource]);
    sched_getaffinity(0, sizeof state.processors, &state.processors);
    hash_add(hash, &state, sizeof state);
}
