/* Clearing away what a kernel made. libc only: the janitor links this too. */
#pragma once

/* Every process that a kernel starts inherits this variable. Its value is the kernel's private
 * folder, which for a cell's processes is followed by a slash and a name for that run. */
#define OWNER_VARIABLE "CUCELL_OWNER"

/* Appears in a private folder once its kernel holds the folder's lock. */
#define SCRATCH_MARKER ".cucell-scratch"
#define SCRATCH_PREFIX "cucell-"

/* Removes a folder and all in it, following no link. */
void sweep_folder(const char *path);

/* Kills the processes whose owner is `owner` or lies below it, even those that left their group. */
void sweep_processes(const char *owner);
/* Gives them SIGTERM and half a second, in which a launcher cancels its job. */
void sweep_ask_to_end(const char *owner);
