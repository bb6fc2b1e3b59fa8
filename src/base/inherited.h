/* What a child process inherits besides its folder and environment: the umask, resource limits,
 * priority and CPU affinity. */
#pragma once

#include <sys/resource.h>

#include "base/hash.h"

/* Makes this whole process match a thread of its parent, as if that had just started it. */
void inherited_copy_from(int thread);

/* cucell keeps many descriptors open, so it raises its own soft limit on them. Fails when the hard
 * limit is too low. */
gboolean inherited_make_room_for_files(GError **error);
/* The limit on open files that the user set, which their programs get. */
struct rlimit inherited_file_limit(void);

/* Adds the present state to `hash`. */
void inherited_hash(Hash *hash);
