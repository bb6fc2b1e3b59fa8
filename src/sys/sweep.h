/* Removes the files and processes that a kernel left. libc only: the janitor links this too. */
#pragma once

/* Every process that a kernel starts inherits this variable. Its value is the kernel's private
 * folder, which for a cell's processes is followed by a slash and a name for that run. */
#define OWNER_VARIABLE "CUCELL_OWNER"

/* Appears in a private folder once its kernel holds the folder's lock. */
#define SCRATCH_MARKER ".cucell-scratch"
#define SCRATCH_PREFIX "cucell-"

/* Removes a folder and all in it, following no link. */
void sweep_folder(const char *path);

/*
 * Kills the processes whose OWNER_VARIABLE starts with `owner`, even those that left their group.
 */
void sweep_processes(const char *owner);
/* Sends those processes SIGTERM and waits up to half a second, so a launcher can cancel its job. */
void sweep_ask_to_end(const char *owner);
