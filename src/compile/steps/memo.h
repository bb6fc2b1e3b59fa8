/* Caching the result of any piece of a build:
 *
 *     g_auto(Memo) memo = memo_open(job, "linking", key, outcome);
 *     return memo_restore(&memo, folder) ||
 *            memo_finish(&memo, folder, outputs, do_the_work(&memo.outcome));
 *
 * The key covers what is given to the work. What the tools find by themselves is in the entry's
 * dependencies. While a memo is open, other threads that want the same key wait for it. */
#pragma once

#include "compile/tools/step.h"

typedef struct {
    const Job *job;
    const char *subject;
    Hash key;
    Claim *claim;
    Outcome outcome;
    Outcome *caller;
} Memo;

Memo memo_open(const Job *job, const char *subject, Hash key, Outcome *caller);
/* Keyed by the step's command and its `inputs`, which are files in the folder. */
Memo memo_open_step(const Job *job, const Folder *folder, const Step *step, char *const *inputs,
                    Outcome *caller);
/* Adds the memo's outcome to the caller's. */
void memo_close(Memo *memo);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Memo, memo_close)

/* On a hit, writes the entry's files into `folder` and replays its log. */
gboolean memo_restore(Memo *memo, const Folder *folder);
/* Stores `outputs`, which are files in `folder`, if the work `succeeded`. Returns that. */
gboolean memo_finish(Memo *memo, const Folder *folder, char *const *outputs, gboolean succeeded);

void memo_key_add_files(Hash *key, const Folder *folder, char *const *names);

/* Runs the step only when the cache lacks its `outputs` for these `inputs`. */
gboolean step_run_cached(const Job *job, const Folder *folder, const Step *step,
                         char *const *inputs, char *const *outputs, Outcome *outcome);

/* Hints are small texts that make a later build quicker, and can never make it wrong. */
char *hint_read(const Job *job, const char *topic, Hash key);
void hint_write(const Job *job, const char *topic, Hash key, const char *text);
