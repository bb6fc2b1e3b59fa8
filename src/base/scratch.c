#include "base/scratch.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/files.h"
#include "sys/sweep.h"

gboolean folder_guards_entries(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || (status.st_uid != getuid() && status.st_uid != 0))
        return FALSE;
    gboolean others_write = (status.st_mode & S_IWOTH) != 0 ||
                            ((status.st_mode & S_IWGRP) != 0 && status.st_uid != getuid());
    return !others_write || (status.st_mode & S_ISVTX) != 0;
}

/*
 * The marker file is locked before it gets its name. Otherwise another kernel's janitor could find
 * it unlocked and delete the new folder as abandoned.
 */
static int lock_folder(const char *path)
{
    g_autofree char *unlocked = g_build_filename(path, "lock", NULL);
    g_autofree char *marker = g_build_filename(path, SCRATCH_MARKER, NULL);
    int lock = open(unlocked, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (flock(lock, LOCK_EX) == 0)
        (void)rename(unlocked, marker);
    return lock;
}

static gboolean start_janitor(Scratch *scratch, GError **error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return fail_errno(error, "Cannot create a pipe");
    g_auto(Fd) theirs = ends[0];
    g_clear_pointer(&scratch->janitor, process_free);
    fd_clear(&scratch->lifeline);
    scratch->lifeline = ends[1];
    g_autofree char *janitor = installed_path("cucell-janitor");
    ProcessSpec spec = {.argv = (char *[]){janitor, scratch->path, NULL},
                        .env = (char *[]){NULL},
                        .cwd = "/",
                        .fds = &(FdMapping){theirs, STDIN_FILENO},
                        .fd_count = 1};
    scratch->janitor = process_spawn(&spec, error);
    return scratch->janitor != NULL;
}

Scratch *scratch_new(const char *parent, GError **error)
{
    g_autofree char *pattern = g_build_filename(parent, SCRATCH_PREFIX "XXXXXX", NULL);
    char *path = g_mkdtemp(pattern) != NULL ? realpath(pattern, NULL) : NULL;
    if (path == NULL) {
        fail_errno(error, "Cannot create a folder in %s", parent);
        return NULL;
    }
    Scratch *scratch = g_new0(Scratch, 1);
    *scratch = (Scratch){.path = path, .lock = lock_folder(path), .lifeline = -1};
    if (!start_janitor(scratch, error))
        g_clear_pointer(&scratch, scratch_free);
    return scratch;
}

gboolean scratch_restore(Scratch *scratch, GError **error)
{
    if (scratch->janitor == NULL || process_has_ended(scratch->janitor))
        start_janitor(scratch, NULL);
    struct stat status;
    if (mkdir(scratch->path, 0700) == 0) {
        fd_clear(&scratch->lock);
        scratch->lock = lock_folder(scratch->path);
    }
    return (lstat(scratch->path, &status) == 0 && S_ISDIR(status.st_mode) &&
            status.st_uid == getuid()) ||
           fail(error, ERROR_SYSTEM, "The kernel's private folder %s is gone. Restart the kernel.",
                scratch->path);
}

void scratch_free(Scratch *scratch)
{
    gboolean is_swept = FALSE;
    fd_clear(&scratch->lifeline);
    if (scratch->janitor != NULL) {
        cancel_wait_readable(NULL, process_exit_fd(scratch->janitor), WAIT_FOREVER);
        is_swept = process_status(scratch->janitor).code == 0;
        process_free(scratch->janitor);
    }
    if (!is_swept)
        sweep_processes(scratch->path);
    sweep_folder(scratch->path);
    fd_clear(&scratch->lock);
    g_free(scratch->path);
    g_free(scratch);
}
