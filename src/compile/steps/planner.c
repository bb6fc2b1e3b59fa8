#include "compile/steps/planner.h"

#include "base/text.h"
#include "compile/steps/memo.h"

static char *const nothing[] = {NULL};

Plan *planner_plan(const Job *job, const Folder *folder, const char *nvcc, char *const *flags,
                   const char *language, Outcome *outcome)
{
    g_autofree char *unit = g_strconcat(WORK_DIR "/" UNIT, language, NULL);
    g_autoptr(GPtrArray) argv = words_new();
    words_add_all(argv, WORDS((char *)nvcc, "--dryrun"));
    words_add_all(argv, flags);
    words_add_all(argv, WORDS("--keep", "--keep-dir", WORK_DIR, unit, "-o", PROGRAM_PATH));

    g_auto(Outcome) asked = outcome_new();
    Step step = {"planning", "plan", words_argv(argv)};
    if (step_run_cached(job, folder, &step, nothing, nothing, &asked)) {
        dependencies_merge(outcome->dependencies, asked.dependencies);
        return plan_parse(asked.log->str);
    }
    g_autofree char *complaint = text_substitute(asked.log->str, "^#\\$ .*\n", "");
    g_string_assign(asked.log, complaint);
    outcome_merge(outcome, &asked);
    return NULL;
}

GStrv planner_architectures(const Job *job, const Folder *folder, const char *nvcc)
{
    g_auto(Outcome) asked = outcome_new();
    Step step = {"listing architectures", "architectures", WORDS((char *)nvcc, "--list-gpu-code")};
    step_run_cached(job, folder, &step, nothing, nothing, &asked);
    return text_match_all(asked.log->str, "^(sm_\\d+)$");
}
