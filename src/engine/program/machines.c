#include "engine/program/machines.h"

#include "base/error.h"
#include "base/task.h"
#include "base/text.h"
#include "compile/cache/cache.h"
#include "engine/program/cell_process.h"
#include "engine/program/job_folder.h"
#include "explain/verdict.h"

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

static char *ask(const Execution *execution, char *const *launcher, char *question, GError **error)
{
    g_autofree char *runner = installed_path("cucell-runner");
    return *launcher != NULL
               ? ask_through_launcher(execution, launcher, question, error)
               : process_capture((ProcessSpec){WORDS(runner, question), execution->env, .cwd = "/"},
                                 execution->request->cancel, error);
}

Machine *machine_measure(const Execution *execution, char *const *launcher, GError **error)
{
    g_autofree char *report = ask(execution, launcher, "gpus-and-memory", error);
    return report != NULL ? machine_parse(report) : NULL;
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

static Hash route_key(const char *route)
{
    Hash key = {0};
    hash_add_words(&key, WORDS("machine", (char *)g_get_host_name(), (char *)route));
    return key;
}

Machine *machine_guess(const Execution *execution)
{
    g_autofree char *route = route_to_gpus(execution, WORDS(NULL));
    g_autoptr(Machine) known = recall(execution->engine, route);
    g_autofree char *cache =
        known == NULL ? cache_open(&execution->settings, execution->env, NULL) : NULL;
    g_autoptr(GVariant) report =
        cache != NULL ? cache_read(cache, route_key(route), G_VARIANT_TYPE_BYTESTRING) : NULL;
    return report != NULL ? machine_parse(g_variant_get_bytestring(report)) : NULL;
}

static void keep_for_guessing(const Execution *execution, Hash key, const char *report)
{
    g_autofree char *cache = cache_open(&execution->settings, execution->env, NULL);
    if (cache != NULL)
        cache_write(cache, key, g_variant_new_bytestring(report));
}

Machine *machine_find(const Execution *execution, char *const *launcher, GError **error)
{
    Engine *engine = execution->engine;
    g_autofree char *route = route_to_gpus(execution, launcher);
    Hash key = route_key(route);
    g_autoptr(Claim) claim = claim_take(key, execution->request->cancel);
    Machine *machine = recall(engine, route);
    if (machine != NULL)
        return machine;
    /* A build ahead must not submit a job: it has no cell in which to show the wait. */
    if (*launcher != NULL && execution->sink.receive == NULL) {
        fail(error, ERROR_SETUP, "The launcher has not been asked yet.");
        return NULL;
    }
    g_autofree char *report = ask(execution, launcher, "gpus", error);
    if (report == NULL)
        return NULL;
    machine = machine_parse(report);
    if (*launcher == NULL && machine->gpus->len > 0)
        keep_for_guessing(execution, key, report);
    /* A failure of an installed driver may pass, so that answer is not remembered. */
    enum { NO_DEVICE = 100 };
    if (*launcher != NULL || machine->driver_version == 0 || machine->driver_error == 0 ||
        machine->driver_error == NO_DEVICE) {
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&engine->lock);
        g_hash_table_insert(engine->machines, g_steal_pointer(&route), machine_ref(machine));
    }
    return machine;
}
