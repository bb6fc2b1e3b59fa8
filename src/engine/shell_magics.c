/* The magics that lab notebooks use around their CUDA cells, as IPython has them. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/emit.h"
#include "base/error.h"
#include "base/text.h"
#include "engine/commands.h"
#include "engine/launch.h"
#include "report/verdict.h"
#include "toolchain/locate.h"

/* `!nvcc` finds the nvcc that cells use, even where that is not on the PATH. */
static GStrv shell_environment(const Execution *execution)
{
    const char *origin = NULL;
    g_autofree char *nvcc = locate_nvcc(&execution->settings, execution->env, &origin, NULL);
    g_autofree char *on_path = program_find("nvcc", execution->env);
    GStrv env = g_strdupv(execution->env);
    if (nvcc == NULL || on_path != NULL)
        return env;
    g_autofree char *folder = g_path_get_dirname(nvcc);
    const char *before = env_get(env, "PATH");
    g_autofree char *path = g_strjoin(":", before != NULL ? before : "/usr/bin:/bin", folder, NULL);
    return g_environ_setenv(env, "PATH", path, TRUE);
}

static gboolean run_shell(const Execution *execution, const char *shell, const char *script,
                          gboolean must_succeed, GError **error)
{
    g_autoptr(Folder) folder = folder_new(execution->engine->scratch->path, error);
    if (folder == NULL || !folder_write(folder, "cell", script, -1, error))
        return FALSE;
    g_autofree char *path = folder_path(folder, "cell");
    g_auto(GStrv) env = shell_environment(execution);
    /* Given with -c, a script has no temporary path to show in its errors. */
    gboolean is_short = strlen(script) < 100 * 1000;
    char *argv[] = {(char *)shell, is_short ? "-c" : path, is_short ? (char *)script : NULL, NULL};
    RunSpec spec = run_spec_for(execution, argv);
    spec.place.env = env;
    RunResult result;
    if (!run_to_end(&spec, &result, error) || !run_check_ending(&spec, &result, error))
        return FALSE;
    if (result.status.code == 0)
        return TRUE;
    g_autofree char *ending = exit_status_text(result.status);
    if (must_succeed)
        return fail(error, ERROR_EXIT, "The script %s.", ending);
    emit_note(execution->sink, "The command %s.", ending);
    return TRUE;
}

/* As in IPython, a command's two streams are one. */
static gboolean run_line(const Execution *execution, const char *line, GError **error)
{
    g_autofree char *script = g_strconcat("exec 2>&1; ", line, NULL);
    return run_shell(execution, "bash", script, FALSE, error);
}

gboolean run_shell_line(const Execution *execution, const Command *command, GError **error)
{
    return run_line(execution, command->line + strspn(command->line, "!"), error);
}

gboolean run_script(const Execution *execution, const Command *command, GError **error)
{
    const char *shell = command->magic->kind == MAGIC_SH ? "sh" : "bash";
    return run_shell(execution, shell, command->body,
                     !flag_is_on(&command->flags, FLAG_NO_RAISE_ERROR), error);
}

/* The Python that cucell was installed with, when there is one. */
gboolean run_pip(const Execution *execution, const Command *command, GError **error)
{
    g_autofree char *sibling = installed_path("../../bin/python3");
    g_autofree char *python = g_shell_quote(file_is_program(sibling) ? sibling : "python3");
    g_autofree char *line = g_strconcat(python, " -m pip ", command->line, NULL);
    return run_line(execution, line, error);
}

gboolean write_file(const Execution *execution, const Command *command, GError **error)
{
    if (g_strv_length(command->operands) != 1)
        return fail(error, ERROR_USAGE,
                    "%s takes one file name. Put quotes around a name with spaces.",
                    command->magic->name);
    const char *name = command->operands[0];
    g_autofree char *path = execution_path(execution, name);
    gboolean appends = flag_is_on(&command->flags, FLAG_APPEND);
    const char *action = !g_file_test(path, G_FILE_TEST_EXISTS) ? "Writing"
                         : appends                              ? "Appending to"
                                                                : "Overwriting";
    FILE *file = fopen(path, appends ? "ae" : "we");
    if (file == NULL)
        return fail_errno(error, "Cannot write %s", name);
    gboolean written = fputs(command->body, file) >= 0;
    if (fclose(file) != 0 || !written)
        return fail_errno(error, "Cannot write %s", name);
    emit_note(execution->sink, "%s %s", action, name);
    return TRUE;
}

/* Quotes are optional, so a name with spaces or an apostrophe works as it is typed. */
static char *folder_named(const Execution *execution, const char *typed)
{
    Engine *engine = execution->engine;
    if (g_str_equal(typed, "-")) {
        char *previous = engine_recall(engine, &engine->previous_cwd);
        return previous != NULL ? previous : g_strdup(execution->cwd);
    }
    g_auto(GStrv) words = words_split(typed, NULL);
    gboolean is_one_word = words != NULL && g_strv_length(words) == 1;
    return execution_path(execution, *typed == '\0' ? "~" : is_one_word ? words[0] : typed);
}

gboolean change_folder(const Execution *execution, const Command *command, GError **error)
{
    g_auto(GStrv) line = text_match(command->line, "\\A(-q\\b\\s*)?(.*)");
    g_autofree char *folder = folder_named(execution, line[2]);
    g_auto(Fd) opened = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (opened < 0 || access(folder, X_OK) != 0)
        return fail_errno(error, "Cannot change to the folder %s", folder);
    engine_remember(execution->engine, &execution->engine->previous_cwd, execution->cwd);
    engine_remember(execution->engine, &execution->engine->cwd, folder);
    if (*line[1] == '\0')
        emit_note(execution->sink, "%s", folder);
    return TRUE;
}

gboolean show_folder(const Execution *execution, const Command *command, GError **error)
{
    (void)command, (void)error;
    emit_note(execution->sink, "%s", execution->cwd);
    return TRUE;
}

/* The list ends up in a saved notebook, so it hides what looks like a secret. */
static void list_variables(const Execution *execution)
{
    g_autofree char *all = g_strjoinv("\n", execution->env);
    g_autofree char *shown = text_substitute(
        all, "(?i)^(\\w*(key|token|secret|password)\\w*)=.*(\n(?!\\w+=).*)*", "\\1=<hidden>");
    emit_note(execution->sink, "%s", shown);
}

gboolean use_variable(const Execution *execution, const Command *command, GError **error)
{
    g_auto(GStrv) parts = text_match(command->line, "\\A([^\\s=]*)(\\s*=\\s*|\\s+)?(.*)");
    const char *name = parts[1];
    const char *value = g_environ_getenv(execution->env, name);
    if (*command->line == '\0') {
        list_variables(execution);
    } else if (*name == '\0') {
        return fail(error, ERROR_USAGE, "%%env needs a name before the =.");
    } else if (*parts[2] == '\0') {
        if (value == NULL)
            return fail(error, ERROR_USAGE, "The environment has no variable %s.", name);
        emit_note(execution->sink, "%s", value);
    } else {
        Engine *engine = execution->engine;
        g_mutex_lock(&engine->lock);
        engine->env = g_environ_setenv(engine->env, name, parts[3], TRUE);
        g_mutex_unlock(&engine->lock);
        emit_note(execution->sink, "env: %s=%s", name, parts[3]);
    }
    return TRUE;
}

gboolean time_body(const Execution *execution, const Command *command, GError **error)
{
    if (text_matches(command->body, "^\\s*%%time\\b"))
        return fail(error, ERROR_USAGE, "A cell can have only one %%%%time.");
    gint64 began = g_get_monotonic_time();
    gboolean succeeded = execute_code(execution->engine, execution->request, execution->sink,
                                      command->body, command->body_line, error);
    g_autofree char *elapsed =
        text_seconds((double)(g_get_monotonic_time() - began) / G_USEC_PER_SEC);
    emit_note(execution->sink, "Wall time: %s", elapsed);
    return succeeded;
}

gboolean load_extension(const Execution *execution, const Command *command, GError **error)
{
    (void)execution;
    return text_matches(command->line, "\\A(cucell|nvcc4jupyter|nvcc_plugin)\\s*(#.*)?\\z") ||
           fail(error, ERROR_USAGE,
                "This kernel runs no Python, so it cannot load the extension \"%s\".",
                command->line);
}
