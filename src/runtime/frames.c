#include "runtime/frames.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "runtime/runtime.h"

/*
 * Frames go to a duplicate of stdout, since the program may reopen stdout. A high number keeps the
 * program's own descriptors numbered as they would be without cucell.
 */
enum { FIRST_FD = 200 };
static int channel = -1;

void frames_open(void)
{
    channel = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, FIRST_FD);
}

static void write_all(const char *data, size_t size)
{
    ssize_t written = 0;
    for (; size > 0 && (written = TEMP_FAILURE_RETRY(write(channel, data, size))) > 0;
         data += written)
        size -= (size_t)written;
}

void frame_send(FrameType type, const FramePart *parts, size_t count)
{
    int saved = errno;
    FrameHeader header = {.type = type};
    memcpy(header.marker, journal->marker, sizeof header.marker);
    for (size_t i = 0; i < count; i++)
        header.size += (uint32_t)parts[i].size;
    flockfile(stdout);
    (void)fflush(stdout);
    write_all((const char *)&header, sizeof header);
    for (size_t i = 0; i < count; i++)
        write_all(parts[i].data, parts[i].size);
    funlockfile(stdout);
    errno = saved;
}
