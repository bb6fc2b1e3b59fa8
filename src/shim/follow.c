/* Lets the assembler read the compiler's output as it is written. */
#include <fcntl.h>
#include <unistd.h>

#include "shim/shim.h"
#include "wire/shim.h"

enum { WAIT_US = 500 };

static int assembly = -1;
static int copy = -1;

static bool is_growing(void)
{
    return faccessat(WORK_FD, GROWING_MARK, F_OK, 0) == 0;
}

static ssize_t read_assembly(void *unused, char *buffer, size_t size)
{
    (void)unused;
    for (;; usleep(WAIT_US)) {
        bool is_whole = !is_growing();
        if (assembly < 0)
            assembly = openat(WORK_FD, HOST_ASSEMBLY, O_RDONLY);
        ssize_t count = read(assembly, buffer, size);
        if (count > 0)
            return write(copy, buffer, (size_t)count);
        if (is_whole)
            return count;
    }
}

FILE *follow_open(const char *path)
{
    if (!is_work_file(path, "/" HOST_ASSEMBLY) || !is_growing())
        return NULL;
    copy = openat(WORK_FD, ASSEMBLY_COPY, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    return fopencookie(NULL, "r", (cookie_io_functions_t){.read = read_assembly});
}
