/* Runs one program or shell command to its end, streaming its output and feeding its input. */
#pragma once

#include "run/spare_runner.h"
#include "run/streams.h"

typedef struct {
    char *const *argv;
    const char *loadable; /* when set, this runs in a runner, and argv is only its arguments */
    RunnerKind place;
    SpareRunner *spare_runner;
    const char *scratch;

    int stdin_fd;          /* -1 for none */
    const int *passed_fds; /* further descriptors that it inherits, under the same numbers */
    gsize passed_fd_count;
    Input *input; /* asked for lines as they are needed, when there is no descriptor; may be NULL */
    EventSink sink;
    const char *marker; /* NULL when the output holds no frames */
    void (*on_frame)(FrameType type, const char *payload, gsize size, gpointer data);
    gpointer frame_data;
    const char
        *job_folder; /* set when it runs at the far end of a launcher, below cucell-node-agent */

    double timeout;      /* 0 for none */
    gint64 memory_limit; /* 0 for none */
    const Cancel *cancel;
} RunSpec;

typedef enum {
    RUN_ENDED,
    RUN_INTERRUPTED,
    RUN_TIMED_OUT,
    RUN_OVER_MEMORY,
    /* The launcher ended before the program began, or before it ended. The status is its own. */
    RUN_NOT_STARTED,
    RUN_LOST,
} RunEnding;

typedef struct {
    RunEnding ending;
    ExitStatus status;
    double seconds;
    gboolean had_stray_children; /* they outlived it without its output, and were killed */
    char stderr_tail[STDERR_TAIL_SIZE];
} RunResult;

/* Like the reader of a pipe, it also waits for children that still hold the output. FALSE only when
 * the process could not be started. */
gboolean run_to_end(const RunSpec *spec, RunResult *result, GError **error);
