#include "compile/steps/assembler.h"

#include "base/text.h"
#include "compile/paused/snapshots.h"
#include "compile/steps/memo.h"
#include "compile/steps/planner.h"
#include "wire/shim.h"

struct Assembler {
    const Job *job;
    const Folder *folder;
    Step step;

    /* The early run. */
    Job early_job;
    GThread *thread;
    Outcome outcome;
    gboolean succeeded;
};

static gboolean run(const Assembler *assembler, const Job *job, Outcome *outcome)
{
    return step_resume_before(job, assembler->folder, &assembler->step, WORDS(HOST_ASSEMBLY),
                              outcome);
}

static gpointer run_early(gpointer data)
{
    Assembler *assembler = data;
    assembler->succeeded = run(assembler, &assembler->early_job, &assembler->outcome);
    return NULL;
}

Assembler *assembler_new(const Job *job, const Folder *folder, char *const *argv,
                         gboolean is_growing)
{
    Assembler *assembler = g_new(Assembler, 1);
    *assembler =
        (Assembler){job, folder, {"assembling", "as", argv}, *job, .outcome = outcome_new()};
    assembler->early_job.cancel = cancel_new(job->cancel);
    assembler->early_job.step_log = NULL;
    if (is_growing && folder_write(folder, GROWING_MARK, "", 0, NULL))
        assembler->thread = g_thread_try_new("as", run_early, assembler, NULL);
    return assembler;
}

void assembler_free(Assembler *assembler)
{
    cancel_request(assembler->early_job.cancel);
    g_clear_pointer(&assembler->thread, g_thread_join);
    cancel_free(assembler->early_job.cancel);
    outcome_clear(&assembler->outcome);
    g_free(assembler);
}

/* If the compiler started over, the early assembler may have read text that was then replaced. */
static gboolean has_read_final_text(const Assembler *assembler)
{
    g_autoptr(GBytes) read = folder_read(assembler->folder, ASSEMBLY_COPY);
    g_autoptr(GBytes) final = folder_read(assembler->folder, HOST_ASSEMBLY);
    return read != NULL && final != NULL && g_bytes_equal(read, final);
}

static gboolean await_early_run(Assembler *assembler)
{
    StepLog *step_log = assembler->job->step_log;
    gint64 began = step_log_begin(step_log, assembler->step.stage);
    g_clear_pointer(&assembler->thread, g_thread_join);
    gboolean is_usable = assembler->succeeded && has_read_final_text(assembler);
    step_log_end(step_log, assembler->step.stage, began,
                 is_usable ? ", begun early" : ", begun early in vain");
    return is_usable;
}

static gboolean complete(Assembler *assembler, Outcome *outcome)
{
    if (assembler->thread == NULL || !await_early_run(assembler))
        return run(assembler, assembler->job, outcome);
    outcome_merge(outcome, &assembler->outcome);
    return TRUE;
}

gboolean assembler_finish(Assembler *assembler, Outcome *outcome)
{
    const Folder *folder = assembler->folder;
    unlinkat(folder->fd, GROWING_MARK, 0);
    g_auto(Memo) memo = memo_open_step(assembler->job, folder, &assembler->step,
                                       WORDS(HOST_ASSEMBLY, EMBEDDED), outcome);
    /* The cache is skipped while an early assembler runs, since that could overwrite the restored
     * object. */
    return (assembler->thread == NULL && memo_restore(&memo, folder)) ||
           memo_finish(&memo, folder, WORDS(UNIT_OBJECT), complete(assembler, &memo.outcome));
}
