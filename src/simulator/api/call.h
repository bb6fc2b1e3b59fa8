/*
 * How a function of the CUDA runtime is defined. Each call holds the one lock that guards all of
 * this folder's state, and its failure becomes the thread's last error.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "simulator/api/errors.h"

extern pthread_mutex_t api_lock;

typedef enum {
    NEEDS_NOTHING,
    NEEDS_DEVICE,
    NEEDS_CONTEXT, /* so it fails once a kernel has */
} CallNeeds;

typedef struct {
    const char *name;
    bool has_thread_stream; /* stream 0 means the thread's own */
    bool is_inside_work;    /* as a host function is, or a signal handler that calls exit() */
    Error last_error;
} CallState;

extern _Thread_local CallState this_call;

/* The first returns an error if the call must not go on. The second follows it in any case. */
Error call_enter(const char *name, CallNeeds needs, bool has_thread_stream);
Error call_leave(Error error);
/* The check that NEEDS_CONTEXT adds. */
Error call_check_context(void);
bool call_is_in_forked_child(void);

/* Starts the definition of an exported function. C's own name for it is not one that C reserves. */
#define EXPORT(result, name, parameters)                                                           \
    __attribute__((visibility("default"))) result exported_##name parameters __asm__(#name);       \
    result exported_##name parameters

#define DEFINE_CALL(name, needs, has_thread_stream, parameters, ...)                               \
    EXPORT(Error, name, parameters)                                                                \
    {                                                                                              \
        Error refusal = call_enter(#name, needs, has_thread_stream);                               \
        return call_leave(refusal != cudaSuccess ? refusal : (__VA_ARGS__));                       \
    }                                                                                              \
    extern int takes_a_semicolon

/* The last argument of each is an expression that does the work and gives an Error. */
#define CALL(name, parameters, ...) DEFINE_CALL(name, NEEDS_CONTEXT, false, parameters, __VA_ARGS__)
#define QUERY(name, parameters, ...) DEFINE_CALL(name, NEEDS_DEVICE, false, parameters, __VA_ARGS__)

/* --default-stream per-thread makes a program call a twin, whose name has the suffix. */
#define TWINS(name, suffix, needs, parameters, ...)                                                \
    DEFINE_CALL(name, needs, false, parameters, __VA_ARGS__);                                      \
    DEFINE_CALL(name##suffix, needs, true, parameters, __VA_ARGS__)
#define STREAM_CALL(name, parameters, ...)                                                         \
    TWINS(name, _ptsz, NEEDS_CONTEXT, parameters, __VA_ARGS__)

/* Stores a call's answer where the program asked for it. */
#define ANSWER(pointer, value)                                                                     \
    ((pointer) == NULL ? cudaErrorInvalidValue : (*(pointer) = (value), cudaSuccess))

#define RETURN_IF_FAILED(...)                                                                      \
    do {                                                                                           \
        Error failure = (__VA_ARGS__);                                                             \
        if (failure != cudaSuccess)                                                                \
            return failure;                                                                        \
    } while (0)
