/* Asks the driver which GPUs there are, here or behind a launcher, and always in another process.
 */
#pragma once

#include "engine/state/state.h"
#include "toolchain/gpus.h"

/* Asks once for each launcher and choice of visible devices. */
Machine *machine_find(const Execution *execution, char *const *launcher, GError **error);
/* Asks now, and for the free memory too. */
Machine *machine_measure(const Execution *execution, char *const *launcher, GError **error);
/* What an earlier process found here, if this one has yet to ask. It may no longer be so. */
Machine *machine_guess(const Execution *execution);
