/* Keeps one spare runner process, so that a program finds its GPU context already made. */
#pragma once

#include "base/process.h"

typedef struct Runners Runners;

typedef struct {
    const char *cwd;
    char *const *env;
    gboolean is_warm;
} RunnerKind;

Runners *runners_new(void);
void runners_free(Runners *runners);

/* Names the libraries of the program to come, by absolute paths. Later spares load them ahead. */
void runners_expect(Runners *runners, char *const *libraries);
/* Starts a spare, unless one of this kind is waiting. */
void runners_prepare(Runners *runners, const RunnerKind *kind);
/* The same in two steps, so that a reply need not wait for the second. */
void runners_want(Runners *runners, const RunnerKind *kind);
void runners_prepare_wanted(Runners *runners);
void runners_release(Runners *runners);

/* Runs the shared object `program`. `*exit_socket` gets the exit code ahead of the process's end.
 */
Process *runners_start(Runners *runners, const RunnerKind *kind, const char *program,
                       char *const *argv, const int streams[3], int *exit_socket, GError **error);

/* Takes a process that has run a program, and lets it end in its own time. */
void runners_retire(Runners *runners, Process *process);
/* Waits until the last program's GPU memory is free. */
void runners_await_retired(Runners *runners, const Cancel *cancel);
