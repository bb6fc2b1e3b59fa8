#include "engine/ahead.h"

#include "base/text.h"
#include "engine/program/program.h"

const Command *ahead_program_command(const GPtrArray *commands)
{
    const Command *command = commands != NULL && commands->len == 1 ? commands->pdata[0] : NULL;
    if (command == NULL || command->flags.values[FLAG_NAME] != NULL ||
        command->flags.values[FLAG_HELP] != NULL)
        return NULL;
    MagicKind kind = command->magic->kind;
    return kind == MAGIC_CUDA || kind == MAGIC_GROUP_RUN || kind == MAGIC_CUDA_RUN ? command : NULL;
}

static void work_on(const Execution *execution, const Command *command,
                    void (*work)(Program *program, BuildRequest *request))
{
    g_auto(Program) program = {0};
    g_autoptr(GPtrArray) architectures = words_new();
    BuildRequest request;
    if (program_resolve_flags(&program, execution, &command->flags, NULL) &&
        program_gather(&program, command, NULL) &&
        program_build_request(&program, &request, architectures, NULL))
        work(&program, &request);
}

static void build(Program *program, BuildRequest *request)
{
    request->is_ahead = TRUE;
    if (request->settings->build_ahead)
        builder_build(program->execution->engine->builder, request, &program->build, NULL);
}

void ahead_build(const Execution *execution, const Command *command)
{
    work_on(execution, command, build);
}

static void prepare(Program *program, BuildRequest *request)
{
    Engine *engine = program->execution->engine;
    const Toolkit *toolkit = &program->build.toolkit;
    BuildRequest only_toolkit = *request;
    g_autoptr(GPtrArray) no_sources = g_ptr_array_new();
    only_toolkit.sources = no_sources;
    if (!builder_prepare(engine->builder, &only_toolkit, &program->build, NULL))
        return;
    engine_remember(engine, &engine->toolkit_include, toolkit->include_dir);
    assistant_prepare(engine->assistant, toolkit->include_dir);
    builder_discard(engine->builder, &program->build);
    if (request->settings->build_ahead)
        builder_prepare(engine->builder, request, &program->build, NULL);
}

void ahead_prepare(const Execution *execution)
{
    g_autoptr(GPtrArray) commands = cell_parse("#include <stdio.h>\nint main() {}", 1, NULL);
    work_on(execution, commands->pdata[0], prepare);
}
