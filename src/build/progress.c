#include "build/progress.h"

struct Progress {
    GMutex lock;
    gint64 began;
    GSList *running;
    gboolean has_worked;
    GString *report;
};

Progress *progress_new(void)
{
    Progress *progress = g_new0(Progress, 1);
    progress->began = g_get_monotonic_time();
    progress->report = g_string_new(NULL);
    return progress;
}

void progress_free(Progress *progress)
{
    g_slist_free(progress->running);
    g_string_free(progress->report, TRUE);
    g_free(progress);
}

gint64 progress_begin(Progress *progress, const char *stage)
{
    if (progress != NULL) {
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&progress->lock);
        progress->running = g_slist_prepend(progress->running, (gpointer)stage);
        progress->has_worked = TRUE;
    }
    return g_get_monotonic_time();
}

void progress_end(Progress *progress, const char *stage, gint64 began, const char *how)
{
    if (progress == NULL)
        return;
    progress_remark(progress, "%7.1f ms  %-24s from %6.1f ms%s",
                    (double)(g_get_monotonic_time() - began) / 1000, stage,
                    (double)(began - progress->began) / 1000, how);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&progress->lock);
    progress->running = g_slist_remove(progress->running, stage);
}

void progress_remark(Progress *progress, const char *format, ...)
{
    if (progress == NULL)
        return;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&progress->lock);
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(progress->report, format, arguments);
    va_end(arguments);
    g_string_append_c(progress->report, '\n');
}

const char *progress_stage(Progress *progress)
{
    if (progress == NULL)
        return NULL;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&progress->lock);
    return progress->running != NULL ? progress->running->data : NULL;
}

gboolean progress_has_worked(Progress *progress)
{
    return progress != NULL && progress->has_worked;
}

char *progress_report(Progress *progress)
{
    if (progress == NULL)
        return NULL;
    return g_strdup_printf("%s%7.1f ms  the whole build", progress->report->str,
                           (double)(g_get_monotonic_time() - progress->began) / 1000);
}
