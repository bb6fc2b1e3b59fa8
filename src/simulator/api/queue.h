/*
 * The work that the program has given the device. It runs one piece at a time, as late as the
 * program allows: when a call waits for it, on that call's thread. So a program that reads a result
 * before waiting for it gets the old data every time.
 */
#pragma once

#include "simulator/api/api.h"
#include "sys/clock.h"

/* The default stream and the blocking streams wait for each other's earlier work. */
typedef enum { STREAM_DEFAULT, STREAM_BLOCKING, STREAM_NON_BLOCKING, EVERY_STREAM } StreamKind;

enum { DEFAULT_STREAM_ID = 1 };

/* A point in a stream: all that must have run before it. One that is all zeros has been reached. */
typedef struct {
    uint32_t stream_id;
    StreamKind kind;
    uint64_t number; /* of the last work that counts */
} Point;

typedef enum {
    WORK_MARKER, /* takes no time, and runs with the lock held as soon as it can */
    WORK_UNSEEN, /* the host cannot see its effect, so it runs at once if nothing is before it */
    WORK_ORDINARY,
    WORK_CALLBACK, /* runs even after a fault */
} WorkKind;

/* The first member of a block from must_allocate(), which the queue frees. */
typedef struct Work {
    WorkKind kind;
    /* Unless this is a marker it is called without the lock. An error is a fault. May be NULL. */
    Error (*run)(struct Work *work);
    Point awaited;
    bool may_wait; /* it is a kernel that may spin until another stream sets a flag */
    /* For the timeline. The queue adds the stream and the times. */
    bool is_activity;
    ActivityRecord activity;
    const char *kernel;

    /* Set by the queue. */
    struct Work *next;
    uint64_t number;
    uint64_t submitted, started; /* in nanoseconds; see device_clock for the second */
    Error earlier_fault;
} Work;

struct Stream {
    uint32_t id;
    StreamKind kind;
    int priority;
    bool is_destroyed, was_polled;
    Work *first, *last;
    Stream *next_busy;
};

/* The point after all that the stream has been given so far. NULL stands for the whole device. */
Point queue_end_of(const Stream *stream);
/* The point after the work that is submitted next, if that goes to this stream. */
Point queue_after_next(const Stream *stream);
bool queue_has_reached(Point point);

/* These may release the lock for a while. They return the device's fault, if it has one. */
Error queue_submit(Stream *stream, Work *work);
Error queue_wait(Point point);
Error queue_wait_for_all(void);
/* The first poll only finds that the work is not ready. Those that follow get it going. */
Error queue_poll(Point point, bool *was_polled);

/* Frees the stream once its work has run. */
void queue_destroy_stream(Stream *stream);
Error queue_fault(void);
void queue_clear_fault(void);
