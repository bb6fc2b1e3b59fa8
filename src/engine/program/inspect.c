#include "engine/program/inspect.h"

#include "base/process.h"
#include "base/text.h"
#include "inspect/listing.h"
#include "inspect/resources.h"
#include "toolchain/locate.h"

static gboolean read_ptx(const Program *program, GPtrArray *routines, GError **error)
{
    Places places = program_places(program);
    for (guint i = 0; i < program->build.device_code->len; i++) {
        const char *path = program->build.device_code->pdata[i];
        if (!g_str_has_suffix(path, ".ptx"))
            continue;
        g_autofree char *ptx = file_read_text(path, error);
        if (ptx == NULL)
            return FALSE;
        assembly_read_ptx(routines, ptx, &places);
    }
    return TRUE;
}

static gboolean read_sass(const Program *program, GPtrArray *routines, GError **error)
{
    const Execution *execution = program->execution;
    Places places = program_places(program);
    g_autofree char *tool = locate_tool("nvdisasm", program->nvcc, execution->env, error);
    for (guint i = 0; tool != NULL && i < program->build.device_code->len; i++) {
        char *path = program->build.device_code->pdata[i];
        if (!g_str_has_suffix(path, ".cubin"))
            continue;
        ProcessSpec spec = {WORDS(tool, "--print-code", "--print-line-info-inline", path),
                            execution->env, .cwd = "/"};
        g_autofree char *sass = process_capture(spec, execution->request->cancel, error);
        if (sass == NULL)
            return FALSE;
        assembly_read_sass(routines, sass, &places);
    }
    return tool != NULL;
}

gboolean program_inspect(Program *program, GError **error)
{
    const Flags *flags = &program->flags;
    EventSink sink = program->execution->sink;
    Places places = program_places(program);
    g_autoptr(GPtrArray) ptx = routines_new();
    g_autoptr(GPtrArray) sass = routines_new();
    if ((flag_is_on(flags, FLAG_RESOURCES) || flag_is_on(flags, FLAG_PTX)) &&
        !read_ptx(program, ptx, error))
        return FALSE;
    if (flag_is_on(flags, FLAG_RESOURCES))
        resources_show(program->build.log->str, ptx, &places, sink);
    if (flag_is_on(flags, FLAG_PTX))
        listing_show(ptx, "PTX", &places, sink);
    if (!flag_is_on(flags, FLAG_SASS))
        return TRUE;
    if (!read_sass(program, sass, error))
        return FALSE;
    listing_show(sass, "SASS", &places, sink);
    return TRUE;
}
