#include "compile/steps/memo.h"

#include "compile/cache/cache.h"
#include "compile/paused/snapshots.h"

/* The log, the dependencies, and each file's name and contents. */
#define ENTRY_TYPE "(aya(say)ay)"

Memo memo_open(const Job *job, const char *subject, Hash key, Outcome *caller)
{
    hash_add(&key, &job->tool_env->key, sizeof(Hash));
    return (Memo){job, subject, key, claim_take(key, job->cancel), outcome_new(), caller};
}

void memo_close(Memo *memo)
{
    g_clear_pointer(&memo->claim, claim_release);
    outcome_merge(memo->caller, &memo->outcome);
    outcome_clear(&memo->outcome);
}

static gboolean restore_files(GVariant *files, const Folder *folder)
{
    for (gsize i = 0; i < g_variant_n_children(files); i++) {
        const char *name = NULL;
        g_autoptr(GVariant) contents = NULL;
        g_variant_get_child(files, i, "(&s@ay)", &name, &contents);
        gsize size = g_variant_get_size(contents);
        if (!folder_write(folder, name, size > 0 ? g_variant_get_data(contents) : "", (gssize)size,
                          NULL))
            return FALSE;
    }
    return TRUE;
}

gboolean memo_restore(Memo *memo, const Folder *folder)
{
    StepLog *step_log = memo->job->step_log;
    g_autoptr(GVariant) entry =
        cache_read(memo->job->tool_env->cache, memo->key, G_VARIANT_TYPE(ENTRY_TYPE));
    if (entry == NULL) {
        step_log_remark(step_log,
                        "cache miss  %s: not built before from this input, flags and environment",
                        memo->subject);
        return FALSE;
    }
    const char *log = NULL;
    g_autoptr(GVariant) files = NULL;
    g_autoptr(GVariant) packed = NULL;
    g_variant_get(entry, "(^&ay@a(say)@ay)", &log, &files, &packed);
    g_autoptr(Dependencies) dependencies = dependencies_unpack(packed);
    const char *changed = dependencies_find_change(dependencies);
    if (changed != NULL) {
        g_autofree char *path = g_canonicalize_filename(changed, "/");
        step_log_remark(step_log, "cache miss  %s: %s has changed", memo->subject, path);
        return FALSE;
    }
    if (!restore_files(files, folder))
        return FALSE;
    step_log_remark(step_log, "cache hit   %s", memo->subject);
    g_string_assign(memo->outcome.log, log);
    dependencies_free(memo->outcome.dependencies);
    memo->outcome.dependencies = g_steal_pointer(&dependencies);
    return TRUE;
}

gboolean memo_finish(Memo *memo, const Folder *folder, char *const *outputs, gboolean succeeded)
{
    if (!succeeded)
        return FALSE;
    const char *doubt = dependencies_doubt(memo->outcome.dependencies);
    if (doubt != NULL) {
        step_log_remark(memo->job->step_log, "not cached  %s: %s", memo->subject, doubt);
        return TRUE;
    }
    g_auto(GVariantBuilder) files = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(say)"));
    for (; *outputs != NULL; outputs++) {
        g_autoptr(GBytes) contents = folder_read(folder, *outputs);
        if (contents == NULL)
            return TRUE;
        g_variant_builder_add(&files, "(s@ay)", *outputs,
                              g_variant_new_from_bytes(G_VARIANT_TYPE_BYTESTRING, contents, TRUE));
    }
    cache_write(memo->job->tool_env->cache, memo->key,
                g_variant_new("(^aya(say)@ay)", memo->outcome.log->str, &files,
                              dependencies_pack(memo->outcome.dependencies)));
    return TRUE;
}

void memo_key_add_files(Hash *key, const Folder *folder, char *const *names)
{
    for (; *names != NULL; names++) {
        g_autofree char *path = folder_path(folder, *names);
        hash_add_text(key, *names);
        hash_add_file(key, path);
    }
}

Memo memo_open_step(const Job *job, const Folder *folder, const Step *step, char *const *inputs,
                    Outcome *caller)
{
    Hash key = {0};
    hash_add_words(&key, step->argv);
    memo_key_add_files(&key, folder, inputs);
    return memo_open(job, step->stage, key, caller);
}

gboolean step_run_cached(const Job *job, const Folder *folder, const Step *step,
                         char *const *inputs, char *const *outputs, Outcome *outcome)
{
    g_auto(Memo) memo = memo_open_step(job, folder, step, inputs, outcome);
    return memo_restore(&memo, folder) ||
           memo_finish(&memo, folder, outputs,
                       step_resume_before(job, folder, step, inputs, &memo.outcome));
}

static Hash hint_key(const Job *job, const char *topic, Hash key)
{
    hash_add(&key, &job->tool_env->key, sizeof(Hash));
    hash_add_text(&key, topic);
    return key;
}

char *hint_read(const Job *job, const char *topic, Hash key)
{
    g_autoptr(GVariant) entry =
        cache_read(job->tool_env->cache, hint_key(job, topic, key), G_VARIANT_TYPE_BYTESTRING);
    return entry != NULL ? g_variant_dup_bytestring(entry, NULL) : NULL;
}

void hint_write(const Job *job, const char *topic, Hash key, const char *text)
{
    g_autofree char *known = hint_read(job, topic, key);
    if (g_strcmp0(known, text) != 0)
        cache_write(job->tool_env->cache, hint_key(job, topic, key),
                    g_variant_new_bytestring(text));
}
