/* cucell-janitor FOLDER: waits for its kernel to end, then clears up after it. */
#include <dirent.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sys/sweep.h"

static void clear_up(const char *folder)
{
    sweep_ask_to_end(folder);
    sweep_processes(folder);
    sweep_folder(folder);
}

static void clear_if_abandoned(const char *parent, const char *name)
{
    char folder[PATH_MAX];
    char marker[PATH_MAX + sizeof SCRATCH_MARKER];
    (void)snprintf(folder, sizeof folder, "%s/%s", parent, name);
    (void)snprintf(marker, sizeof marker, "%s/%s", folder, SCRATCH_MARKER);
    struct stat status;
    if (lstat(folder, &status) != 0 || !S_ISDIR(status.st_mode) || status.st_uid != getuid())
        return;
    int lock = open(marker, O_RDWR);
    if (lock < 0)
        return;
    if (flock(lock, LOCK_EX | LOCK_NB) == 0)
        clear_up(folder);
    close(lock);
}

/* Folders of kernels that were killed together with their janitors. */
static void clear_abandoned(const char *own_folder)
{
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s", own_folder);
    const char *parent = dirname(path);
    DIR *siblings = opendir(parent);
    if (siblings == NULL)
        return;
    for (struct dirent *entry = NULL; (entry = readdir(siblings)) != NULL;)
        if (strncmp(entry->d_name, SCRATCH_PREFIX, strlen(SCRATCH_PREFIX)) == 0)
            clear_if_abandoned(parent, entry->d_name);
    closedir(siblings);
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    (void)signal(SIGINT, SIG_IGN);
    (void)signal(SIGTERM, SIG_IGN);
    (void)signal(SIGHUP, SIG_IGN);
    clear_abandoned(argv[1]);
    while (getchar() != EOF)
        ;
    clear_up(argv[1]);
    return 0;
}
