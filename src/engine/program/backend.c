#include "engine/program/backend.h"

#include "engine/program/machines.h"
#include "toolchain/hardware.h"

/* A GPU that cannot be used counts, so that its fault is reported and not hidden. */
static gboolean may_have_gpu(const Execution *execution, char *const *launcher)
{
    if (*launcher != NULL || hardware_shows_gpu())
        return TRUE;
    g_autoptr(Machine) machine = machine_find(execution, launcher, NULL);
    return machine == NULL || machine_may_have_gpu(machine, execution->env);
}

const Backend *backend_choose(const Execution *execution, const char *device, char *const *launcher)
{
    gboolean is_chosen = device != NULL && !g_str_equal(device, "auto");
    gboolean uses_gpu = is_chosen ? g_str_equal(device, "gpu") : may_have_gpu(execution, launcher);
    return uses_gpu ? &gpu_backend : &cpu_backend;
}
