/* What a build is doing and has done, for the status line and --verbose. Safe on any thread, and
 * every call accepts NULL. */
#pragma once

#include <glib.h>

typedef struct StepLog StepLog;

StepLog *step_log_new(void);
void step_log_free(StepLog *step_log);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StepLog, step_log_free)

/* `stage` must be static. Returns the time to give to step_log_end(). */
gint64 step_log_begin(StepLog *step_log, const char *stage);
void step_log_end(StepLog *step_log, const char *stage, gint64 began, const char *how);
void step_log_remark(StepLog *step_log, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The newest stage that is still running, or NULL. */
const char *step_log_stage(StepLog *step_log);
/* Whether any tool had to run. */
gboolean step_log_has_worked(StepLog *step_log);
char *step_log_report(StepLog *step_log);
