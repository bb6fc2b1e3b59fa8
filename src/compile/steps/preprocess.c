#include "compile/steps/preprocess.h"

#include <string.h>

#include "base/text.h"
#include "cell/lexer.h"
#include "compile/steps/planner.h"
#include "compile/steps/unused_inlines.h"

#define LAYOUT UNIT_PREFIX "cu"
#define HEAD_PATH WORK_DIR "/" UNIT_HEAD
#define BODY_PATH WORK_DIR "/" UNIT_BODY

static const char layout[] = "#include \"" UNIT_HEAD "\"\n#include \"" UNIT_BODY "\"\n";

GStrv unit_command(const Unit *unit, char *const *argv, const char *name)
{
    g_autofree char *toolkit = g_strconcat("-I", unit->plan->include_dir, NULL);
    g_autofree char *own_headers = installed_path("include");
    GPtrArray *words = words_new();
    for (; *argv != NULL && !g_str_equal(*argv, toolkit); argv++)
        words_add(words, *argv);
    for (char *const *dir = unit->include_dirs; *dir != NULL; dir++)
        words_add_all(words, WORDS("-I", *dir));
    words_add_all(words, argv);
    words_add_all(words, WORDS("-idirafter", own_headers));
    for (char **word = words_argv(words); *word != NULL; word++) {
        if (g_str_has_prefix(*word, WORK_DIR "/" UNIT ".") && source_language(*word) != NULL) {
            g_free(*word);
            *word = source_sibling(unit->source, name);
        }
    }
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

/* Gives the unit's own files one path in line markers, whatever the source's folder, so that all
 * sources can share the paused front ends. */
static char *with_work_paths(const char *text)
{
    GString *moved = g_string_sized_new(strlen(text) + 1024);
    const char *copied = text;
    for (const char *name = text; (name = strstr(name, UNIT_PREFIX)) != NULL; name++) {
        const char *line = name;
        while (line > text && line[-1] != '\n')
            line--;
        const char *quote = memchr(line, '"', (gsize)(name - line));
        if (!g_str_has_prefix(line, "# ") || quote == NULL || quote < copied)
            continue;
        g_string_append_len(moved, copied, quote + 1 - copied);
        g_string_append(moved, WORK_DIR "/");
        copied = name;
    }
    return g_string_free(g_string_append(moved, copied), FALSE);
}

static gboolean rewrite_output(Pass *pass, const char *name)
{
    g_autoptr(GBytes) text = folder_read(pass->folder, name);
    /* A NUL in a literal would end the text early. */
    if (text == NULL || strlen(g_bytes_get_data(text, NULL)) != g_bytes_get_size(text))
        return TRUE;
    g_autofree char *rewritten = with_work_paths(g_bytes_get_data(text, NULL));
    unused_inlines_empty(rewritten, pass->is_host);
    return folder_write(pass->folder, name, rewritten, -1, &pass->outcome.error);
}

static void run_pass(gpointer data)
{
    Pass *pass = data;
    ResumableStep step = {
        .step = {"preprocessing", step_file(pass->argv, "-o"), pass->argv},
        .base = {LAYOUT, layout, strlen(layout)},
        .head = {*pass->head != '\0' ? UNIT_HEAD : NULL, pass->head, strlen(pass->head)}};
    pass->succeeded = step_resume(pass->job, pass->folder, &step, &pass->outcome) &&
                      rewrite_output(pass, step.step.name);
}

static gboolean run_passes(const Job *job, const Folder *folder, const Unit *unit, const char *head,
                           gsize body_offset, Outcome *outcome)
{
    g_autofree char *body = source_text_from(unit->source, body_offset);
    if (!folder_write(folder, LAYOUT, layout, -1, &outcome->error) ||
        !folder_write(folder, UNIT_HEAD, head, -1, &outcome->error) ||
        !folder_write(folder, UNIT_BODY, body, -1, &outcome->error))
        return FALSE;
    const Plan *plan = unit->plan;
    guint count = plan->lanes->len + 1;
    g_autofree Pass *passes = g_new(Pass, count);
    for (guint i = 0; i < count; i++) {
        GStrv argv =
            i == 0 ? plan->preprocess : ((DeviceLane *)plan->lanes->pdata[i - 1])->preprocess;
        passes[i] = (Pass){job,    folder,        head, unit_command(unit, argv, LAYOUT),
                           i == 0, outcome_new(), FALSE};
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

/* The head has no comments, blank lines or line numbers, so that most edits leave it unchanged.
 * When a macro in it could expand to __LINE__ or __FILE__, it keeps them. */
static char *head_of(const Source *source, gsize *length)
{
    char *head = lexer_head(source->text, length);
    if (!lexer_expands_macros(head))
        return head;
    g_free(head);
    head = source_text_from(source, 0);
    head[strlen(head) - strlen(source->text + *length)] = '\0';
    return head;
}

gboolean unit_preprocess(const Job *job, const Folder *folder, const Unit *unit, Outcome *outcome)
{
    gsize body_offset = 0;
    g_autofree char *head = head_of(unit->source, &body_offset);
    g_auto(Outcome) split = outcome_new();
    gboolean succeeded = run_passes(job, folder, unit, head, body_offset, &split);
    /* A message about the head would have no line number, so preprocess the source in one piece. */
    if (split.error == NULL &&
        (succeeded ? text_matches(split.log->str, "^(?!In file|\\s).*" UNIT_HEAD)
                   : strstr(split.log->str, UNIT_HEAD) != NULL))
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
    /* A head with no includes adds only line markers, so it needs no pause of its own. */
    if (resumable.head.size < resumable.base.size + 4 * sizeof HEAD_PATH)
        resumable.head.name = NULL;
    return step_resume(job, folder, &resumable, outcome);
}
