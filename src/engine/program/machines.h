/* Asks the driver which GPUs there are, here or behind a launcher, and always in another process.
 */
#pragma once

#include "engine/state/state.h"
#include "toolchain/gpus.h"

/* Asks once for each launcher and choice of visible devices. */
Machine *machine_find(const Execution *execution, char *const *launcher, GError **error);
/* Asks now, and for the free memory too. */
Machine *machine_measure(const Execution *execution, char *const *launcher, GError **error);
/* The GPUs that an earlier process found on this machine, which may have changed since. NULL if
 * this process already knows, or none did. */
Machine *machine_guess(const Execution *execution);
