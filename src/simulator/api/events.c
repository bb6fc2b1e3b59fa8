/* Events: points in streams, and the times at which the device reached them. */
#include <stdlib.h>

#include "simulator/api/queue.h"
#include "simulator/ptx/arena.h"

enum { UNTIMED_FLAG = 2, INTERPROCESS_FLAG = 4, ALL_FLAGS = 7 };

typedef struct {
    bool is_timed, was_polled;
    Point point; /* its number is 0 until the event is recorded */
    uint64_t time;
} Event;

typedef struct {
    Work work;
    Handle event;
} Recording;

static Error find(Handle handle, Event **event)
{
    *event = handle_object(HANDLE_EVENT, handle);
    return *event != NULL ? cudaSuccess : cudaErrorInvalidResourceHandle;
}

static Error create(Handle *handle, unsigned flags)
{
    if (handle == NULL || flags > ALL_FLAGS ||
        (flags & (INTERPROCESS_FLAG | UNTIMED_FLAG)) == INTERPROCESS_FLAG)
        return cudaErrorInvalidValue;
    Event *event = must_allocate(1, sizeof *event);
    event->is_timed = (flags & UNTIMED_FLAG) == 0;
    *handle = handle_new(HANDLE_EVENT, event);
    return cudaSuccess;
}

static Error destroy(Handle handle)
{
    Event *event;
    RETURN_IF_FAILED(find(handle, &event));
    handle_close(handle);
    free(event);
    return cudaSuccess;
}

/* By now the event may have been destroyed, or recorded again. */
static Error note_time(Work *work)
{
    Event *event = handle_object(HANDLE_EVENT, ((Recording *)work)->event);
    if (event != NULL && event->point.number == work->number)
        event->time = work->started;
    return cudaSuccess;
}

/* The only flag is for graphs. */
static Error find_pair(Handle event_handle, Event **event, Handle stream_handle, Stream **stream,
                       unsigned flags)
{
    RETURN_IF_FAILED(find(event_handle, event));
    RETURN_IF_FAILED(stream_find(stream_handle, stream));
    return flags == 0 ? cudaSuccess : cudaErrorInvalidValue;
}

static Error record(Handle handle, Handle stream_handle, unsigned flags)
{
    Event *event;
    Stream *stream;
    RETURN_IF_FAILED(find_pair(handle, &event, stream_handle, &stream, flags));
    Recording *recording = must_allocate(1, sizeof *recording);
    *recording = (Recording){{.kind = WORK_MARKER, .run = note_time}, handle};
    event->point = queue_after_next(stream);
    event->was_polled = false;
    return queue_submit(stream, &recording->work);
}

static Error make_stream_wait(Handle stream_handle, Handle handle, unsigned flags)
{
    Event *event;
    Stream *stream;
    RETURN_IF_FAILED(find_pair(handle, &event, stream_handle, &stream, flags));
    Work *work = must_allocate(1, sizeof *work);
    *work = (Work){.kind = WORK_MARKER, .awaited = event->point};
    return queue_submit(stream, work);
}

static Error synchronize(Handle handle)
{
    Event *event;
    RETURN_IF_FAILED(find(handle, &event));
    return queue_wait(event->point);
}

static Error query(Handle handle)
{
    Event *event;
    RETURN_IF_FAILED(find(handle, &event));
    return queue_poll(event->point, &event->was_polled);
}

static Error time_of(Handle handle, uint64_t *time)
{
    Event *event;
    RETURN_IF_FAILED(find(handle, &event));
    if (!event->is_timed || event->point.number == 0)
        return cudaErrorInvalidResourceHandle;
    *time = event->time;
    return queue_has_reached(event->point) ? cudaSuccess : cudaErrorNotReady;
}

static Error elapsed_time(float *milliseconds, Handle start, Handle end)
{
    uint64_t from, to;
    if (milliseconds == NULL)
        return cudaErrorInvalidValue;
    RETURN_IF_FAILED(time_of(start, &from));
    RETURN_IF_FAILED(time_of(end, &to));
    *milliseconds = (float)((double)(int64_t)(to - from) / 1e6);
    return cudaSuccess;
}

CALL(cudaEventCreate, (Handle * event), create(event, 0));
CALL(cudaEventCreateWithFlags, (Handle * event, unsigned flags), create(event, flags));
CALL(cudaEventDestroy, (Handle event), destroy(event));
CALL(cudaEventSynchronize, (Handle event), synchronize(event));
CALL(cudaEventQuery, (Handle event), query(event));
CALL(cudaEventElapsedTime, (float *time, Handle start, Handle end), elapsed_time(time, start, end));
CALL(cudaEventElapsedTime_v2, (float *time, Handle start, Handle end),
     elapsed_time(time, start, end));
STREAM_CALL(cudaEventRecord, (Handle event, Handle stream), record(event, stream, 0));
STREAM_CALL(cudaEventRecordWithFlags, (Handle event, Handle stream, unsigned flags),
            record(event, stream, flags));
STREAM_CALL(cudaStreamWaitEvent, (Handle stream, Handle event, unsigned flags),
            make_stream_wait(stream, event, flags));
