#include "compile/steps/preprocess.h"

#include <string.h>

#include "base/text.h"
#include "cell/lexer.h"
#include "compile/steps/planner.h"
#include "compile/steps/unused_inlines.h"

#define HEAD_PATH WORK_DIR "/" UNIT_HEAD
#define BODY_PATH WORK_DIR "/" UNIT_BODY

static const char layout[] = "#include \"" HEAD_PATH "\"\n#include \"" BODY_PATH "\"\n";

GStrv unit_with_includes(const Unit *unit, char *const *argv)
{
    g_autofree char *toolkit = g_strconcat("-I", unit->plan->include_dir, NULL);
    g_autofree char *own_headers = installed_path("include");
    GPtrArray *words = words_new();
    for (; *argv != NULL && !g_str_equal(*argv, toolkit); argv++)
        words_add(words, *argv);
    for (char *const *dir = unit->include_dirs; *dir != NULL; dir++)
        words_add_all(words, WORDS("-I", *dir));
    words_add_all(words, argv);
    /* Not -I: a program named "vector" in the notebook's folder must not hide <vector>. */
    words_add_all(words, WORDS("-iquote", unit->source->folder, "-idirafter", own_headers));
    return words_finish(words);
}

typedef struct {
    const Job *job;
    const Folder *folder;
    const char *head;
    GStrv argv;
    gboolean is_host;
    Outcome outcome;
    gboolean succeeded;
} Pass;

static gboolean lighten_output(Pass *pass, const char *name)
{
    g_autoptr(GBytes) text = folder_read(pass->folder, name);
    /* A NUL in a literal would end the text early. */
    if (text == NULL || strlen(g_bytes_get_data(text, NULL)) != g_bytes_get_size(text))
        return TRUE;
    g_autofree char *light = without_unused_inlines(g_bytes_get_data(text, NULL), pass->is_host);
    return folder_write(pass->folder, name, light, -1, &pass->outcome.error);
}

static void run_pass(gpointer data)
{
    Pass *pass = data;
    ResumableStep step = {
        .step = {"preprocessing", step_file(pass->argv, "-o"), pass->argv},
        .base = {UNIT ".cu", layout, strlen(layout)},
        .head = {*pass->head != '\0' ? UNIT_HEAD : NULL, pass->head, strlen(pass->head)}};
    pass->succeeded = step_resume(pass->job, pass->folder, &step, &pass->outcome) &&
                      lighten_output(pass, step.step.name);
}

static gboolean run_passes(const Job *job, const Folder *folder, const Unit *unit, const char *head,
                           gsize body_offset, Outcome *outcome)
{
    g_autofree char *body = source_text_from(unit->source, body_offset);
    if (!folder_write(folder, UNIT ".cu", layout, -1, &outcome->error) ||
        !folder_write(folder, UNIT_HEAD, head, -1, &outcome->error) ||
        !folder_write(folder, UNIT_BODY, body, -1, &outcome->error))
        return FALSE;
    const Plan *plan = unit->plan;
    guint count = plan->lanes->len + 1;
    g_autofree Pass *passes = g_new(Pass, count);
    for (guint i = 0; i < count; i++) {
        GStrv argv =
            i == 0 ? plan->preprocess : ((DeviceLane *)plan->lanes->pdata[i - 1])->preprocess;
        passes[i] =
            (Pass){job, folder, head, unit_with_includes(unit, argv), i == 0, outcome_new(), FALSE};
    }
    parallel_each(run_pass, passes, count, sizeof *passes, count);
    gboolean succeeded = TRUE;
    for (guint i = 0; i < count; i++) {
        if (succeeded)
            outcome_merge(outcome, &passes[i].outcome);
        succeeded &= passes[i].succeeded;
        outcome_clear(&passes[i].outcome);
        g_strfreev(passes[i].argv);
    }
    return succeeded;
}

gboolean unit_preprocess(const Job *job, const Folder *folder, const Unit *unit, Outcome *outcome)
{
    gsize body_offset = 0;
    g_autofree char *head = lexer_head(unit->source->text, &body_offset);
    g_auto(Outcome) split = outcome_new();
    gboolean succeeded = run_passes(job, folder, unit, head, body_offset, &split);
    /* The head has lost its line numbers, so a message about it needs the unit in one piece. */
    if (split.error == NULL && (succeeded ? text_matches(split.log->str, "^" HEAD_PATH)
                                          : strstr(split.log->str, HEAD_PATH) != NULL))
        return run_passes(job, folder, unit, "", 0, outcome);
    outcome_merge(outcome, &split);
    return succeeded;
}

static Prefix prefix_before(const char *name, GBytes *text, const char *marker)
{
    gsize size = 0;
    const char *data = g_bytes_get_data(text, &size);
    const char *found = memmem(data, size, marker, strlen(marker));
    return (Prefix){name, data, found != NULL ? (gsize)(found - data) + 1 : 0};
}

gboolean front_end_run(const Job *job, const Folder *folder, Step step, char *const *preprocess,
                       Outcome *outcome)
{
    const char *name = step_file(preprocess, "-o");
    g_autoptr(GBytes) text = job->snapshots != NULL ? folder_read(folder, name) : NULL;
    if (text == NULL)
        return step_run(job, folder, &step, outcome);
    ResumableStep resumable = {step, step_option(preprocess, "-o"),
                               prefix_before(name, text, "\n# 1 \"" HEAD_PATH "\" 1"),
                               prefix_before(name, text, "\n# 1 \"" BODY_PATH "\" 1"), NULL};
    /* With nothing but line markers in between, one pause is enough. */
    if (resumable.head.size < resumable.base.size + 4 * sizeof HEAD_PATH)
        resumable.head.name = NULL;
    return step_resume(job, folder, &resumable, outcome);
}
