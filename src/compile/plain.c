/* Builds with nvcc itself. Nothing of it is cached, since nothing of it is understood.
 * nvcc passes its arguments through a shell, so users' folders reach it only through links. */
#include <stdio.h>

#include "base/error.h"
#include "base/text.h"
#include "cell/source.h"
#include "compile/pipeline.h"
#include "compile/steps/link.h"
#include "compile/steps/planner.h"
#include "toolchain/locate.h"

static gboolean add_folder(GPtrArray *argv, const Folder *folder, const char *option,
                           const char *target, GHashTable *links, GError **error)
{
    g_autofree char *name = g_strdup_printf("folder-%u", argv->len);
    words_take(argv, g_strconcat(option, WORK_DIR "/", name, NULL));
    g_hash_table_insert(links, g_strconcat(WORK_DIR "/", name, "/", NULL),
                        g_strconcat(target, "/", NULL));
    return folder_link(folder, name, target, error);
}

static gboolean add_sources(GPtrArray *argv, const Folder *folder, const BuildRequest *request,
                            GHashTable *links, GError **error)
{
    for (guint i = 0; i < request->sources->len; i++) {
        const Source *source = request->sources->pdata[i];
        const char *language = source_language(source->name);
        g_autofree char *name =
            g_strdup_printf(UNIT "%.0u%s", i, language != NULL ? language : ".cu");
        g_autofree char *text = source_text_from(source, 0);
        g_autofree char *quoted = g_canonicalize_filename(source->folder, request->cwd);
        if (!folder_write(folder, name, text, -1, error) ||
            !add_folder(argv, folder, "-Xcompiler=-iquote", quoted, links, error))
            return FALSE;
        words_take(argv, g_strconcat(WORK_DIR "/", name, NULL));
    }
    for (char *const *dir = request->include_dirs; *dir != NULL; dir++)
        if (!add_folder(argv, folder, "-I", *dir, links, error))
            return FALSE;
    g_autofree char *own_headers = installed_path("include");
    return add_folder(argv, folder, "-Xcompiler=-idirafter", own_headers, links, error);
}

static gboolean add_runtime(GPtrArray *argv, const Folder *folder, const Plan *plan, GError **error)
{
    g_auto(GStrv) arguments = link_runtime_arguments(plan);
    g_autoptr(GString) file = g_string_new(NULL);
    for (char **word = arguments; *word != NULL; word++) {
        g_autofree char *escaped = text_substitute(*word, "[\\s'\"\\\\]", "\\\\\\0");
        /* gcc puts the file's words in place of its name, which follows one -Xlinker. */
        g_string_append_printf(file, "%s%s\n", word == arguments ? "" : "-Xlinker ", escaped);
    }
    g_autofree char *cudart = locate_library("cudart", plan->library_dirs);
    words_add_all(argv, WORDS("-Xcompiler=-g1", "-Xlinker=@" WORK_DIR "/link.args",
                              cudart != NULL ? "-cudart=none" : NULL));
    return folder_write(folder, "link.args", file->str, -1, error);
}

static void restore_folder_name(gpointer link, gpointer target, gpointer log)
{
    g_string_replace(log, link, target, 0);
}

static void remove_linker_messages(GString *log)
{
    g_autofree char *before =
        text_substitute(log->str, "(?s)^[^\n]*(crt1\\.o|\\bld\\b|_start).*", "");
    g_string_assign(log, before);
}

gboolean pipeline_run_nvcc(const Pipeline *pipeline, Outcome *outcome)
{
    Build *build = pipeline->build;
    g_autoptr(Folder) folder = folder_new(build->folder->path, &outcome->error);
    g_autoptr(GHashTable) links = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GPtrArray) argv = words_new();
    words_add(argv, pipeline->request->nvcc);
    if (folder == NULL || !add_runtime(argv, folder, pipeline->plan, &outcome->error))
        return FALSE;
    words_add_all(argv, pipeline->flags);
    if (!add_sources(argv, folder, pipeline->request, links, &outcome->error))
        return FALSE;
    words_add_all(argv, WORDS("--keep", "--keep-dir", WORK_DIR, "-o", PROGRAM_PATH));
    gboolean built =
        step_run(pipeline->job, folder, &(Step){"running nvcc", "nvcc", words_argv(argv)}, outcome);
    g_hash_table_foreach(links, restore_folder_name, outcome->log);
    if (pipeline->request->keep_device_code)
        pipeline_keep_device_code(build, folder);
    if (!built && link_lacked_main(folder, outcome)) {
        remove_linker_messages(outcome->log);
        return TRUE;
    }
    if (!built)
        return FALSE;
    if (!pipeline->plan->links || renameat(folder->fd, PROGRAM, build->folder->fd, PROGRAM) != 0)
        return fail(&outcome->error, ERROR_USAGE,
                    "With these compiler flags nvcc makes no program to run.\n%s",
                    outcome->log->str);
    build->product = PRODUCT_EXECUTABLE;
    build->program = folder_path(build->folder, PROGRAM);
    return TRUE;
}
