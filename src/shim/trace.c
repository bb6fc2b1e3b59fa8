#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "shim/shim.h"
#include "wire/shim.h"

/* One appending write, so records from a driver and its children do not interleave. */
static void record(char kind, const char *path)
{
    int saved = errno;
    struct iovec parts[] = {{&kind, 1}, {(void *)path, strlen(path) + 1}};
    (void)!writev(TRACE_FD, parts, 2);
    errno = saved;
}

bool is_work_file(const char *path, const char *suffix)
{
    return strncmp(path, WORK_DIR, strlen(WORK_DIR)) == 0 && strlen(path) >= strlen(suffix) &&
           strcmp(path + strlen(path) - strlen(suffix), suffix) == 0;
}

void trace_path(const char *path, bool found)
{
    if (path != NULL && !is_work_file(path, ""))
        record(found ? TRACE_FOUND : TRACE_ABSENT, path);
}

void trace_clock(void)
{
    record(TRACE_CLOCK, "");
}

__attribute__((constructor)) static void trace_executable(void)
{
    char path[PATH_MAX] = "";
    if (readlink("/proc/self/exe", path, sizeof path - 1) > 0)
        trace_path(path, true);
}
