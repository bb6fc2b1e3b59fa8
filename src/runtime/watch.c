/*
 * Runs each wrapped CUDA call and records its effect: launches, waits, allocations and errors.
 * Nothing here reads or clears the program's last error.
 */
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/activity.h"
#include "runtime/cuda.h"
#include "runtime/runtime.h"

enum { COPY_TO_DEVICE = 1, COPY_TO_HOST = 2 };

_Thread_local int current_device;

static const struct {
    const char *name;
    Role role;
} roles[] = {
    {"__cudaRegisterFunction", ROLE_REGISTER},
    {"__cudaGetKernel", ROLE_GET_KERNEL},
    {"__cudaPushCallConfiguration", ROLE_CONFIGURE},
    {"__cudaLaunchKernel", ROLE_LAUNCH},
    {"cudaLaunchKernel", ROLE_LAUNCH},
    {"cudaLaunchCooperativeKernel", ROLE_LAUNCH},
    {"cudaLaunchKernelExC", ROLE_LAUNCH_EX},
    {"cudaGraphLaunch", ROLE_LAUNCH_GRAPH},
    {"cudaGetLastError", ROLE_FETCH},
    {"cudaPeekAtLastError", ROLE_FETCH},
    {"cudaGetDeviceCount", ROLE_PROBE},
    {"cudaRuntimeGetVersion", ROLE_PROBE},
    {"cudaSetDevice", ROLE_SET_DEVICE},
    {"cudaDeviceReset", ROLE_RESET},
    {"cudaThreadExit", ROLE_RESET},
    {"cudaDeviceSynchronize", ROLE_SYNC_DEVICE},
    {"cudaThreadSynchronize", ROLE_SYNC_DEVICE},
    {"cudaStreamSynchronize", ROLE_SYNC_STREAM},
    {"cudaStreamQuery", ROLE_SYNC_STREAM},
    {"cudaMemcpy", ROLE_COPY},
    {"cudaMalloc", ROLE_MALLOC},
    {"cudaMallocAsync", ROLE_MALLOC},
    {"cudaMallocFromPoolAsync", ROLE_MALLOC},
    {"cudaMallocPitch", ROLE_MALLOC_PITCH},
    {"cudaMallocManaged", ROLE_MALLOC_MANAGED},
    {"cudaMallocHost", ROLE_MALLOC_PINNED},
    {"cudaHostAlloc", ROLE_MALLOC_PINNED},
    {"cudaHostRegister", ROLE_PIN},
    {"cudaFree", ROLE_FREE},
    {"cudaFreeAsync", ROLE_FREE},
    {"cudaFreeHost", ROLE_FREE},
};

/* Per-thread default streams add _ptsz or _ptds to a name. */
static bool is_named(const char *name, const char *base)
{
    size_t length = strlen(base);
    return strncmp(name, base, length) == 0 &&
           (name[length] == '\0' || strncmp(name + length, "_pt", 3) == 0);
}

bool watch_role(const char *name, Role *role)
{
    for (size_t i = 0; i < sizeof roles / sizeof *roles; i++) {
        if (is_named(name, roles[i].name)) {
            *role = roles[i].role;
            return true;
        }
    }
    /* These three are the only ones that return something other than an error code. */
    return strncmp(name, "cuda", 4) == 0 && !is_named(name, "cudaGetErrorName") &&
           !is_named(name, "cudaGetErrorString") && !is_named(name, "cudaCreateChannelDesc");
}

static void wait_for_device(const Call *call)
{
    uint64_t last = launches_latest();
    int error = ((int (*)(void))cuda_function("cudaDeviceSynchronize"))();
    if (error != 0)
        incident_record(call, error, NULL, NULL);
    launches_settle(last, NULL);
}

static pid_t launching_process;

/* Without this, a last kernel's printf output and faults would be lost. */
static void wait_at_exit(void)
{
    if (getpid() != launching_process)
        return;
    int (*set_device)(int) = (int (*)(int))cuda_function("cudaSetDevice");
    int own_device = current_device;
    /* The limit of 16 rounds matters only if another thread keeps launching. */
    for (int device = 0, round = 0; round < 16 && (device = launches_pending_device()) >= 0;
         round++) {
        if (device != current_device)
            set_device(current_device = device);
        wait_for_device(&(Call){.import = &(Import){"", NULL, ROLE_SYNC_DEVICE}});
    }
    if (current_device != own_device)
        set_device(current_device = own_device);
    activity_flush();
}

/*
 * Registers wait_at_exit() once per flag. Exit handlers run in reverse order, so this is called
 * after CUDA has registered its own, to make ours run first.
 */
static void arrange_exit(atomic_bool *arranged)
{
    if (!atomic_load_explicit(arranged, memory_order_relaxed) && !atomic_exchange(arranged, true)) {
        launching_process = getpid();
        (void)atexit(wait_at_exit);
    }
}

static void note_success(const Call *call, uint64_t last_launch)
{
    static atomic_bool arranged;
    arrange_exit(&arranged);
    const Word *w = call->words;
    switch (call->import->role) {
    case ROLE_SET_DEVICE:
        current_device = (int)w[0];
        break;
    case ROLE_SYNC_DEVICE:
        launches_settle(last_launch, NULL);
        break;
    case ROLE_SYNC_STREAM:
        launches_settle(last_launch, &(const void *){(void *)w[0]});
        break;
    case ROLE_COPY:
        if (w[2] > 0 && ((int)w[3] == COPY_TO_DEVICE || (int)w[3] == COPY_TO_HOST))
            launches_settle(last_launch, &(const void *){NULL});
        break;
    case ROLE_MALLOC:
        allocation_add(MEMORY_DEVICE, *(Word *)w[0], w[1], call->site);
        break;
    case ROLE_MALLOC_PITCH:
        allocation_add(MEMORY_DEVICE, *(Word *)w[0], *(size_t *)w[1] * w[3], call->site);
        break;
    case ROLE_MALLOC_MANAGED:
        allocation_add(MEMORY_MANAGED, *(Word *)w[0], w[1], call->site);
        break;
    case ROLE_MALLOC_PINNED:
        allocation_add(MEMORY_PINNED, *(Word *)w[0], w[1], call->site);
        break;
    case ROLE_PIN:
        allocation_add(MEMORY_PINNED, w[0], w[1], call->site);
        break;
    case ROLE_FREE:
        allocation_free(w[0], call->site);
        break;
    default:
        break;
    }
}

static void note_result(const Call *call, int error, uint64_t last_launch)
{
    static atomic_bool arranged;
    const Word *w = call->words;
    switch (call->import->role) {
    case ROLE_REGISTER:
        kernel_register((void *)w[1], (char *)w[3]);
        break;
    case ROLE_GET_KERNEL:
        kernel_alias((void *)w[1], *(void **)w[0], error);
        break;
    case ROLE_CONFIGURE:
        launch_configure(call->site);
        if (error != 0)
            incident_record(call, error, NULL, NULL);
        break;
    case ROLE_LAUNCH:
    case ROLE_LAUNCH_EX:
    case ROLE_LAUNCH_GRAPH:
        launch_record(call, error);
        arrange_exit(&arranged);
        break;
    case ROLE_FETCH:
        if (error != 0)
            incident_fetch(call, error);
        break;
    case ROLE_PROBE:
        break;
    default:
        if (error != 0)
            incident_record(call, error, NULL, NULL);
        else
            note_success(call, last_launch);
    }
}

Word watch_call(const Call *call)
{
    if (call->import->role == ROLE_RESET) {
        if (launches_pending_device() == current_device)
            wait_for_device(call);
        activity_flush();
    }
    uint64_t last_launch = launches_latest();
    Word result = imports_call(call);
    int saved = errno;
    note_result(call, (int)result, last_launch);
    errno = saved;
    return result;
}
