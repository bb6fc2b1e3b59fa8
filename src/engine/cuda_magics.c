/* The magics that save, build and run CUDA code. */
#include "base/emit.h"
#include "base/error.h"
#include "base/text.h"
#include "cell/lexer.h"
#include "engine/commands.h"
#include "engine/compile.h"
#include "engine/inspect.h"
#include "engine/launch.h"
#include "engine/machines.h"
#include "engine/tools.h"
#include "report/gpu_info.h"

static gboolean explain_no_main(const Program *program, const Command *command, GError **error)
{
    if (program_is_inspected(program))
        return TRUE;
    if (command->magic->kind != MAGIC_CUDA && command->magic->kind != MAGIC_CUDA_RUN)
        return fail(error, ERROR_COMPILE,
                    "The group's files compile, but none of them has a main() to run.");
    emit_note(program->execution->sink, "This compiles, and has no main() to run. To use it from "
                                        "another cell, make its first line\n"
                                        "%%%%cuda_group_save --group shared --name NAME.cuh\nand "
                                        "write #include \"NAME.cuh\" there.");
    return TRUE;
}

static gboolean build_and_run(Program *program, const Command *command, GError **error)
{
    if (!program_gather(program, command, error))
        return FALSE;
    program_warm_up(program);
    if (!program_compile(program, error) || !program_inspect(program, error))
        return FALSE;
    if (program->build.program == NULL)
        return explain_no_main(program, command, error);
    gboolean succeeded = program_run(program, error);
    if (program->execution->engine->keeper != NULL)
        program_warm_up(program);
    return succeeded;
}

gboolean run_program_of(const Execution *execution, const Command *command, GError **error)
{
    g_auto(Program) program = {0};
    g_autoptr(GError) failure = NULL;
    if (!program_resolve_flags(&program, execution, &command->flags, error))
        return FALSE;
    if (build_and_run(&program, command, &failure))
        return TRUE;
    if (!flag_is_on(&program.flags, FLAG_NO_RAISE_ERROR) ||
        g_error_matches(failure, CUCELL_ERROR, ERROR_INTERRUPT)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return FALSE;
    }
    emit_note(execution->sink, ANSI_RED "%s" ANSI_RESET ": %s", error_name(failure),
              failure->message);
    return TRUE;
}

static gboolean save(const Execution *execution, const Command *command, const char *folder,
                     GError **error)
{
    g_autofree char *text = lexer_plain_spaces(command->body);
    g_autofree char *path = groups_save(execution->engine->groups, folder,
                                        flag_text(&command->flags, FLAG_NAME), text, error);
    if (path == NULL)
        return FALSE;
    g_autofree char *shown = path_shown_from(path, execution->cwd);
    emit_note(execution->sink, "Saved %s", shown);
    return TRUE;
}

gboolean run_cuda_cell(const Execution *execution, const Command *command, GError **error)
{
    if (flag_text(&command->flags, FLAG_NAME) == NULL)
        return text_is_blank(command->body) || run_program_of(execution, command, error);
    g_autofree char *folder = execution_path(execution, OLD_SOURCE_FOLDER);
    /* Tutorials write names such as ../main.cu or /content/util.h. These are no group's, and go
     * where they say. */
    g_autofree char *path = g_canonicalize_filename(flag_text(&command->flags, FLAG_NAME), folder);
    g_autofree char *parent = g_path_get_dirname(path);
    Command placed = *command;
    placed.flags.values[FLAG_NAME] = path;
    return save(execution, &placed, parent, error) && (!flag_is_on(&command->flags, FLAG_COMPILE) ||
                                                       run_program_of(execution, &placed, error));
}

static char *named_group_folder(const Execution *execution, const Command *command, GError **error)
{
    const char *group = flag_text(&command->flags, FLAG_GROUP);
    if (group == NULL) {
        fail(error, ERROR_USAGE, "%s needs --group NAME.", command->magic->name);
        return NULL;
    }
    g_autofree char *root = execution_groups_root(execution);
    if (execution->settings.workdir == NULL)
        engine_remember(execution->engine, &execution->engine->groups_root, root);
    return group_folder(root, group, error);
}

gboolean save_to_group(const Execution *execution, const Command *command, GError **error)
{
    if (flag_text(&command->flags, FLAG_NAME) == NULL)
        return fail(error, ERROR_USAGE, "%s needs --name FILE.", command->magic->name);
    g_autofree char *folder = named_group_folder(execution, command, error);
    return folder != NULL && save(execution, command, folder, error);
}

gboolean delete_group(const Execution *execution, const Command *command, GError **error)
{
    g_autofree char *folder = named_group_folder(execution, command, error);
    int remaining = folder != NULL ? groups_delete(execution->engine->groups, folder, error) : -1;
    if (remaining > 0)
        emit_note(execution->sink, "Kept %d file%s in %s that cucell did not save.", remaining,
                  text_plural((guint64)remaining), folder);
    return remaining >= 0;
}

gboolean set_defaults(const Execution *execution, const Command *command, GError **error)
{
    (void)error;
    Engine *engine = execution->engine;
    Flags merged = {0};
    flags_inherit(&merged, &command->flags);
    g_mutex_lock(&engine->lock);
    if (!flag_is_on(&command->flags, FLAG_RESET))
        flags_inherit(&merged, &engine->defaults);
    flags_clear(&engine->defaults);
    engine->defaults = merged;
    g_mutex_unlock(&engine->lock);
    g_autofree char *shown = flags_format(&merged);
    if (*command->line == '\0')
        emit_note(execution->sink, "%s", *shown != '\0' ? shown : "No defaults are set.");
    return TRUE;
}

gboolean show_help(const Execution *execution, const Command *command, GError **error)
{
    const char *typed = command->operands[0];
    g_autofree char *as_line = typed != NULL ? text_substitute(typed, "\\A(?=\\w)", "%") : NULL;
    g_autofree char *as_cell = typed != NULL ? text_substitute(typed, "\\A%*", "%%") : NULL;
    const Magic *magic = typed != NULL ? magic_find(as_cell, NULL) : NULL;
    if (typed != NULL && magic == NULL && (magic = magic_find(as_line, error)) == NULL)
        return FALSE;
    g_autofree char *help = magic != NULL ? magic_help(magic) : magics_help();
    emit_note(execution->sink, "%s", help);
    return TRUE;
}

gboolean show_gpus(const Execution *execution, const Command *command, GError **error)
{
    g_auto(Program) program = {0};
    if (!program_resolve_flags(&program, execution, &command->flags, error))
        return FALSE;
    /* The spare context would count as memory in use. */
    runners_release(execution->engine->runners);
    g_autoptr(Machine) machine = machine_measure(execution, program.launcher, error);
    if (machine == NULL)
        return FALSE;
    g_autofree char *problem = machine_problem(machine, 0, WORDS(NULL), execution->env);
    if (problem != NULL)
        emit_note(execution->sink, "%s", problem);
    else
        gpu_info_show(machine, execution->sink);
    return TRUE;
}
