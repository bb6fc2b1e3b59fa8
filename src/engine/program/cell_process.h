/* What every process of a cell has in common, be it a program, a shell or a query for GPUs. */
#pragma once

#include "engine/state/state.h"
#include "run/run.h"

/* A plain run of `argv` in the cell's folder, with its streams and its input. */
RunSpec run_spec_for(const Execution *execution, char *const *argv);
/* FALSE when the run was cut short, or a launcher never began it. */
gboolean run_check_ending(const RunSpec *spec, const RunResult *result, GError **error);

/* A sink that keeps stdout for itself, up to a bound. */
typedef struct {
    EventSink downstream;
    GString *output;
} Capture;

Capture capture_new(EventSink downstream);
EventSink capture_sink(Capture *capture);
void capture_clear(Capture *capture);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Capture, capture_clear)
