/* Streams, and the host functions that run in them. */
#include <stdlib.h>

#include "simulator/api/queue.h"
#include "simulator/memory/printing.h"
#include "simulator/ptx/arena.h"

enum { LEGACY_HANDLE = 1, PER_THREAD_HANDLE = 2 };
enum { NON_BLOCKING_FLAG = 1, LOWEST_PRIORITY = 0, HIGHEST_PRIORITY = -5 };

static Stream default_stream = {.id = DEFAULT_STREAM_ID, .kind = STREAM_DEFAULT};
static _Thread_local Handle thread_stream;

static Handle new_stream(StreamKind kind, int priority)
{
    static uint32_t latest_id = DEFAULT_STREAM_ID;
    Stream *stream = must_allocate(1, sizeof *stream);
    *stream = (Stream){.id = ++latest_id, .kind = kind, .priority = priority};
    return handle_new(HANDLE_STREAM, stream);
}

Error stream_find(Handle handle, Stream **stream)
{
    if (handle == 0)
        handle = this_call.has_thread_stream ? PER_THREAD_HANDLE : LEGACY_HANDLE;
    if (handle == PER_THREAD_HANDLE) {
        if (handle_object(HANDLE_STREAM, thread_stream) == NULL)
            thread_stream = new_stream(STREAM_BLOCKING, LOWEST_PRIORITY);
        handle = thread_stream;
    }
    *stream = handle == LEGACY_HANDLE ? &default_stream : handle_object(HANDLE_STREAM, handle);
    return *stream != NULL ? cudaSuccess : cudaErrorInvalidResourceHandle;
}

static void release_stream(void *stream)
{
    queue_destroy_stream(stream);
}

void streams_reset(void)
{
    handles_close_all(HANDLE_STREAM, release_stream);
    handles_close_all(HANDLE_EVENT, free);
}

static Error create(Handle *handle, unsigned flags, int priority)
{
    if (flags > NON_BLOCKING_FLAG)
        return cudaErrorInvalidValue;
    priority = priority > LOWEST_PRIORITY    ? LOWEST_PRIORITY
               : priority < HIGHEST_PRIORITY ? HIGHEST_PRIORITY
                                             : priority;
    return ANSWER(handle, new_stream(flags != 0 ? STREAM_NON_BLOCKING : STREAM_BLOCKING, priority));
}

static Error destroy(Handle handle)
{
    Stream *stream = handle_object(HANDLE_STREAM, handle);
    if (stream == NULL)
        return cudaErrorInvalidResourceHandle;
    handle_close(handle);
    queue_destroy_stream(stream);
    return cudaSuccess;
}

static Error priority_range(int *lowest, int *highest)
{
    (void)ANSWER(lowest, LOWEST_PRIORITY);
    (void)ANSWER(highest, HIGHEST_PRIORITY);
    return cudaSuccess;
}

typedef struct {
    Work work;
    void (*function)(void *data);
    void (*callback)(Handle stream, Error status, void *data); /* one of these two */
    Handle stream;
    void *data;
} HostWork;

static Error run_host_work(Work *work)
{
    const HostWork *host = (HostWork *)work;
    printing_flush();
    if (host->function != NULL)
        host->function(host->data);
    else
        host->callback(host->stream, work->earlier_fault, host->data);
    return cudaSuccess;
}

static Error submit_host_work(HostWork host, unsigned flags)
{
    Stream *stream;
    RETURN_IF_FAILED(stream_find(host.stream, &stream));
    if (flags != 0 || (host.function == NULL && host.callback == NULL))
        return cudaErrorInvalidValue;
    HostWork *queued = must_allocate(1, sizeof *queued);
    *queued = host;
    queued->work.kind = host.callback != NULL ? WORK_CALLBACK : WORK_ORDINARY;
    queued->work.run = run_host_work;
    return queue_submit(stream, &queued->work);
}

/* In the expression, `stream` is what `handle` stands for. */
#define ON_STREAM(name, parameters, ...)                                                           \
    STREAM_CALL(name, parameters, ({                                                               \
                    Stream *stream;                                                                \
                    Error error = stream_find(handle, &stream);                                    \
                    error != cudaSuccess ? error : (__VA_ARGS__);                                  \
                }))

CALL(cudaStreamCreate, (Handle * handle), create(handle, 0, LOWEST_PRIORITY));
CALL(cudaStreamCreateWithFlags, (Handle * handle, unsigned flags),
     create(handle, flags, LOWEST_PRIORITY));
CALL(cudaStreamCreateWithPriority, (Handle * handle, unsigned flags, int priority),
     create(handle, flags, priority));
CALL(cudaStreamDestroy, (Handle handle), destroy(handle));
CALL(cudaDeviceGetStreamPriorityRange, (int *lowest, int *highest),
     priority_range(lowest, highest));

ON_STREAM(cudaStreamSynchronize, (Handle handle), queue_wait(queue_end_of(stream)));
ON_STREAM(cudaStreamQuery, (Handle handle), queue_poll(queue_end_of(stream), &stream->was_polled));
ON_STREAM(cudaStreamGetFlags, (Handle handle, unsigned *flags),
          ANSWER(flags, stream->kind == STREAM_NON_BLOCKING ? NON_BLOCKING_FLAG : 0));
ON_STREAM(cudaStreamGetPriority, (Handle handle, int *priority),
          ANSWER(priority, stream->priority));
ON_STREAM(cudaStreamGetId, (Handle handle, uint64_t *id), ANSWER(id, stream->id));
ON_STREAM(cudaStreamGetDevice, (Handle handle, int *device), ANSWER(device, 0));

/* Capture is refused, so no stream is ever being captured. The other answers then mean nothing. */
ON_STREAM(cudaStreamIsCapturing, (Handle handle, int *status), ANSWER(status, 0));
ON_STREAM(cudaStreamGetCaptureInfo, (Handle handle, int *status), ANSWER(status, 0));
ON_STREAM(cudaStreamGetCaptureInfo_v2, (Handle handle, int *status), ANSWER(status, 0));
ON_STREAM(cudaStreamGetCaptureInfo_v3, (Handle handle, int *status), ANSWER(status, 0));

STREAM_CALL(cudaLaunchHostFunc, (Handle stream, void (*function)(void *), void *data),
            submit_host_work((HostWork){.function = function, .stream = stream, .data = data}, 0));
STREAM_CALL(cudaStreamAddCallback,
            (Handle stream, void (*callback)(Handle, Error, void *), void *data, unsigned flags),
            submit_host_work((HostWork){.callback = callback, .stream = stream, .data = data},
                             flags));
