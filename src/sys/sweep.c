#include "sys/sweep.h"

#include <dirent.h>
#include <ftw.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/*
 * On overlayfs a file can report another device than its folder, so FTW_MOUNT skips it. This
 * removes such leftovers.
 */
static void remove_unvisited(const char *path)
{
    DIR *folder = opendir(path);
    if (folder == NULL)
        return;
    for (struct dirent *entry = NULL; (entry = readdir(folder)) != NULL;)
        unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
    rmdir(path);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)place;
    if (remove(path) != 0 && type == FTW_DP)
        remove_unvisited(path);
    return 0;
}

void sweep_folder(const char *path)
{
    nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

static bool is_owned(long pid, const char *owner)
{
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/%ld/environ", pid);
    FILE *environment = fopen(path, "re");
    if (environment == NULL)
        return false;
    const size_t name_length = strlen(OWNER_VARIABLE "=");
    char *entry = NULL;
    size_t capacity = 0;
    bool owned = false;
    while (!owned && getdelim(&entry, &capacity, '\0', environment) > 0)
        owned = strncmp(entry, OWNER_VARIABLE "=", name_length) == 0 &&
                strncmp(entry + name_length, owner, strlen(owner)) == 0;
    free(entry);
    (void)fclose(environment);
    return owned;
}

static bool signal_owned(const char *owner, int signal)
{
    DIR *processes = opendir("/proc");
    if (processes == NULL)
        return false;
    bool found = false;
    for (struct dirent *entry = NULL; (entry = readdir(processes)) != NULL;) {
        long pid = strtol(entry->d_name, NULL, 10);
        if (pid > 0 && is_owned(pid, owner))
            found |= kill((pid_t)pid, signal) == 0;
    }
    closedir(processes);
    return found;
}

void sweep_ask_to_end(const char *owner)
{
    bool any_left = signal_owned(owner, SIGTERM);
    for (int round = 0; round < 50 && any_left; round++) {
        usleep(10000);
        any_left = signal_owned(owner, 0);
    }
}

/* A process may fork while it is being found, so look again until none is left. */
void sweep_processes(const char *owner)
{
    for (int round = 0; round < 20 && signal_owned(owner, SIGKILL); round++)
        usleep(2000);
}
