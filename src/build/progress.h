/* What a build is doing and has done, for the status line and --verbose. Safe on any thread, and
 * every call accepts NULL. */
#pragma once

#include <glib.h>

typedef struct Progress Progress;

Progress *progress_new(void);
void progress_free(Progress *progress);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Progress, progress_free)

/* `stage` must be static. Returns the time to give to progress_end(). */
gint64 progress_begin(Progress *progress, const char *stage);
void progress_end(Progress *progress, const char *stage, gint64 began, const char *how);
void progress_remark(Progress *progress, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The newest stage that is still running, or NULL. */
const char *progress_stage(Progress *progress);
/* Whether any tool had to run. */
gboolean progress_has_worked(Progress *progress);
char *progress_report(Progress *progress);
