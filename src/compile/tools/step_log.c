#include "compile/tools/step_log.h"

struct StepLog {
    GMutex lock;
    gint64 began;
    GSList *running;
    gboolean has_worked;
    GString *report;
};

StepLog *step_log_new(void)
{
    StepLog *step_log = g_new0(StepLog, 1);
    step_log->began = g_get_monotonic_time();
    step_log->report = g_string_new(NULL);
    return step_log;
}

void step_log_free(StepLog *step_log)
{
    g_slist_free(step_log->running);
    g_string_free(step_log->report, TRUE);
    g_free(step_log);
}

gint64 step_log_begin(StepLog *step_log, const char *stage)
{
    if (step_log != NULL) {
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&step_log->lock);
        step_log->running = g_slist_prepend(step_log->running, (gpointer)stage);
        step_log->has_worked = TRUE;
    }
    return g_get_monotonic_time();
}

void step_log_end(StepLog *step_log, const char *stage, gint64 began, const char *how)
{
    if (step_log == NULL)
        return;
    step_log_remark(step_log, "%7.1f ms  %-24s from %6.1f ms%s",
                    (double)(g_get_monotonic_time() - began) / 1000, stage,
                    (double)(began - step_log->began) / 1000, how);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&step_log->lock);
    step_log->running = g_slist_remove(step_log->running, stage);
}

void step_log_remark(StepLog *step_log, const char *format, ...)
{
    if (step_log == NULL)
        return;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&step_log->lock);
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(step_log->report, format, arguments);
    va_end(arguments);
    g_string_append_c(step_log->report, '\n');
}

const char *step_log_stage(StepLog *step_log)
{
    if (step_log == NULL)
        return NULL;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&step_log->lock);
    return step_log->running != NULL ? step_log->running->data : NULL;
}

gboolean step_log_has_worked(StepLog *step_log)
{
    return step_log != NULL && step_log->has_worked;
}

char *step_log_report(StepLog *step_log)
{
    if (step_log == NULL)
        return NULL;
    return g_strdup_printf("%s%7.1f ms  the whole build", step_log->report->str,
                           (double)(g_get_monotonic_time() - step_log->began) / 1000);
}
