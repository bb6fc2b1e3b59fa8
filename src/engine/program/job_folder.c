#include "engine/program/job_folder.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "run/deframer.h"

/* The other node nearly always sees the home folder. Failing that, it must see the notebook's
 * folder, since the job runs there. */
static char *choose_parent(const Execution *execution)
{
    if (execution->settings.shared_dir != NULL)
        return execution_path(execution, execution->settings.shared_dir);
    g_autofree char *home = execution_path(execution, "~/.cache/cucell/jobs");
    gboolean is_usable = g_mkdir_with_parents(home, 0700) == 0 && access(home, W_OK) == 0;
    return is_usable ? g_steal_pointer(&home) : g_strdup(execution->cwd);
}

/* A launcher such as ssh hands this folder's path to a shell, and srun does not, so no way of
 * quoting it suits both. */
static Scratch *make_scratch(const char *parent, GError **error)
{
    if (g_mkdir_with_parents(parent, 0700) != 0) {
        fail_errno(error, "Cannot create %s", parent);
        return NULL;
    }
    g_autofree char *real = realpath(parent, NULL);
    if (real == NULL || !folder_guards_entries(real))
        fail(error, ERROR_SETUP, "Other users could replace the program in %s.", parent);
    else if (text_matches(real, "[^\\w/.,:@%+=\\x80-\\xff-]"))
        fail(error, ERROR_SETUP,
             "The path %s has a space or a symbol that a launcher's shell would misread.", real);
    else
        return scratch_new(real, error);
    return NULL;
}

static const Scratch *shared_scratch(const Execution *execution, GError **error)
{
    Engine *engine = execution->engine;
    g_autofree char *parent = choose_parent(execution);
    Scratch *scratch = g_hash_table_lookup(engine->shared_scratches, parent);
    if (scratch != NULL && scratch_restore(scratch, NULL))
        return scratch;
    scratch = make_scratch(parent, error);
    if (scratch != NULL)
        g_hash_table_insert(engine->shared_scratches, g_steal_pointer(&parent), scratch);
    return scratch;
}

static gboolean fail_to_share(GError **error)
{
    g_prefix_error(error,
                   "The job needs a folder that both nodes see, which CUCELL_SHARED_DIR names. ");
    return FALSE;
}

gboolean job_folder_open(JobFolder *job, const Execution *execution, char *const *launcher,
                         GError **error)
{
    const Scratch *scratch = shared_scratch(execution, error);
    *job =
        (JobFolder){launcher, .folder = scratch != NULL ? folder_new(scratch->path, error) : NULL};
    if (job->folder == NULL)
        return fail_to_share(error);
    /* srun would otherwise hold output back until a line ends. */
    job->env = g_environ_setenv(g_strdupv(execution->env), "SLURM_UNBUFFEREDIO", "1", FALSE);
    deframer_make_marker(job->order.marker);
    job->order.memory_limit = execution->settings.memory_limit;
    job->cwd = execution->cwd;
    job->agent = job_folder_add_helper(job, "cucell-node-agent", error);
    return job->agent != NULL || fail_to_share(error);
}

void job_folder_clear(JobFolder *job)
{
    g_clear_pointer(&job->folder, folder_free);
    g_free(job->agent);
    g_strfreev(job->env);
}

char *job_folder_add(const JobFolder *job, const char *path, GError **error)
{
    g_autofree char *name = g_path_get_basename(path);
    return folder_copy_in(job->folder, name, path, error) ? folder_path(job->folder, name) : NULL;
}

char *job_folder_add_helper(const JobFolder *job, const char *name, GError **error)
{
    g_autofree char *path = installed_path(name);
    return job_folder_add(job, path, error);
}

/* The command goes in a file: launchers such as ssh and qrsh would hand its words to a shell. */
GStrv job_folder_command(const JobFolder *job, char *const *argv, GError **error)
{
    g_autoptr(GString) order = g_string_new_len((const char *)&job->order, sizeof job->order);
    g_string_append_len(order, job->cwd, (gssize)strlen(job->cwd) + 1);
    for (; *argv != NULL; argv++)
        g_string_append_len(order, *argv, (gssize)strlen(*argv) + 1);
    if (!folder_write(job->folder, AGENT_ORDER, order->str, (gssize)order->len, error))
        return NULL;
    GPtrArray *command = words_new();
    words_add_all(command, job->launcher);
    words_add(command, job->agent);
    words_take(command, folder_path(job->folder, AGENT_ORDER));
    return words_finish(command);
}

void job_folder_adjust(const JobFolder *job, RunSpec *spec)
{
    spec->place.env = job->env;
    spec->marker = job->order.marker;
    spec->job_folder = job->folder->path;
}
