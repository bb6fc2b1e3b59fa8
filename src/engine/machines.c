#include "engine/machines.h"

#include "base/error.h"
#include "base/task.h"
#include "base/text.h"
#include "engine/job_folder.h"
#include "engine/launch.h"
#include "report/verdict.h"

static char *ask_through_launcher(const Execution *execution, char *const *launcher, char *question,
                                  GError **error)
{
    g_auto(JobFolder) job = {0};
    if (!job_folder_open(&job, execution, launcher, error))
        return NULL;
    g_autofree char *runner = job_folder_add_helper(&job, "cucell-runner", error);
    g_auto(GStrv) argv =
        runner != NULL ? job_folder_command(&job, WORDS(runner, question), error) : NULL;
    if (argv == NULL)
        return NULL;
    g_auto(Capture) capture = capture_new(execution->sink);
    RunSpec spec = run_spec_for(execution, argv);
    job_folder_adjust(&job, &spec);
    spec.sink = capture_sink(&capture);
    spec.input = NULL;
    spec.stdin_fd = -1;
    RunResult result;
    if (!run_to_end(&spec, &result, error) || !run_check_ending(&spec, &result, error))
        return NULL;
    if (result.status.code == 0)
        return g_utf8_make_valid(capture.output->str, (gssize)capture.output->len);
    g_autofree char *ending = exit_status_text(result.status);
    fail(error, ERROR_SETUP,
         "The job that asks %s for its GPUs %s. To do without it, set CUCELL_ARCH.", *launcher,
         ending);
    return NULL;
}

static Machine *ask(const Execution *execution, char *const *launcher, char *question,
                    GError **error)
{
    g_autofree char *runner = installed_path("cucell-runner");
    g_autofree char *report =
        *launcher != NULL
            ? ask_through_launcher(execution, launcher, question, error)
            : process_capture((ProcessSpec){WORDS(runner, question), execution->env, .cwd = "/"},
                              execution->request->cancel, error);
    return report != NULL ? machine_parse(report) : NULL;
}

Machine *machine_measure(const Execution *execution, char *const *launcher, GError **error)
{
    return ask(execution, launcher, "gpus-and-memory", error);
}

static char *route_to_gpus(const Execution *execution, char *const *launcher)
{
    g_autoptr(GPtrArray) route = words_new();
    words_add_all(route, launcher);
    for (char **entry = execution->env; *entry != NULL; entry++)
        if (text_matches(*entry, "\\A(CUDA_VISIBLE_DEVICES|CUDA_DEVICE_ORDER|LD_LIBRARY_PATH)="))
            words_add(route, *entry);
    return words_quote(words_argv(route));
}

static Machine *recall(Engine *engine, const char *route)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&engine->lock);
    Machine *machine = g_hash_table_lookup(engine->machines, route);
    return machine != NULL ? machine_ref(machine) : NULL;
}

Machine *machine_find(const Execution *execution, char *const *launcher, GError **error)
{
    Engine *engine = execution->engine;
    g_autofree char *route = route_to_gpus(execution, launcher);
    Hash key = {0};
    hash_add_words(&key, WORDS("machine", route));
    g_autoptr(Claim) claim = claim_take(key, execution->request->cancel);
    Machine *machine = recall(engine, route);
    if (machine != NULL)
        return machine;
    /* Background work has no cell to speak in, and submits no job. */
    if (*launcher != NULL && execution->sink.receive == NULL) {
        fail(error, ERROR_SETUP, "The launcher has not been asked yet.");
        return NULL;
    }
    machine = ask(execution, launcher, "gpus", error);
    /* A driver that is there but fails may be back for the next cell. */
    enum { NO_DEVICE = 100 };
    if (machine != NULL && (*launcher != NULL || machine->driver_version == 0 ||
                            machine->driver_error == 0 || machine->driver_error == NO_DEVICE)) {
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&engine->lock);
        g_hash_table_insert(engine->machines, g_steal_pointer(&route), machine_ref(machine));
    }
    return machine;
}
