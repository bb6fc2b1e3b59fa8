/* Builds with nvcc itself. Nothing is cached, since cucell does not know what its steps do. */
#include <stdio.h>

#include "base/error.h"
#include "base/text.h"
#include "cell/source.h"
#include "compile/pipeline.h"
#include "compile/steps/host.h"
#include "compile/steps/link.h"
#include "compile/steps/planner.h"
#include "toolchain/locate.h"

/* One run of nvcc. */
typedef struct {
    const Pipeline *pipeline;
    Folder *folder;
    GPtrArray *argv;
    GHashTable *links; /* a link's path -> the folder that it stands for */
} NvccRun;

static void nvcc_run_clear(NvccRun *run)
{
    g_clear_pointer(&run->folder, folder_free);
    g_ptr_array_unref(run->argv);
    g_hash_table_unref(run->links);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(NvccRun, nvcc_run_clear)

/* Adds `option` and the path FOLDER/NAME as one word. nvcc splits its arguments at commas and hands
 * them to a shell, so a folder with an unusual character is named through a link. */
static gboolean add_path(NvccRun *run, const char *option, const char *folder, const char *name,
                         GError **error)
{
    if (!text_matches(folder, "[^\\w./+-]")) {
        words_take(run->argv, g_strconcat(option, folder, name, NULL));
        return TRUE;
    }
    g_autofree char *link = g_strdup_printf("folder-%u", run->argv->len);
    g_autofree char *target = g_canonicalize_filename(folder, run->pipeline->request->cwd);
    words_take(run->argv, g_strconcat(option, WORK_DIR "/", link, "/", name, NULL));
    g_hash_table_insert(run->links, g_strconcat(WORK_DIR "/", link, "/", NULL),
                        g_strconcat(target, "/", NULL));
    return folder_link(run->folder, link, target, error);
}

static gboolean add_sources(NvccRun *run, GError **error)
{
    const BuildRequest *request = run->pipeline->request;
    for (guint i = 0; i < request->sources->len; i++) {
        const Source *source = request->sources->pdata[i];
        const char *language = source_language(source->name);
        g_autofree char *name =
            g_strdup_printf(UNIT_PREFIX "%u%s", i, language != NULL ? language : ".cu");
        g_autofree char *text = source_text_from(source, 0);
        g_autofree char *folder = source_sibling(source, "");
        if (!folder_write(run->folder, name, text, -1, error) ||
            !add_path(run, "", folder, name, error))
            return FALSE;
    }
    for (char *const *dir = request->include_dirs; *dir != NULL; dir++)
        if (!add_path(run, "-I", *dir, "", error))
            return FALSE;
    g_autofree char *own_headers = installed_path("include");
    return add_path(run, "-Xcompiler=-idirafter", own_headers, "", error);
}

static gboolean add_runtime(GPtrArray *argv, const Folder *folder, const Plan *plan, GError **error)
{
    g_auto(GStrv) arguments = link_runtime_arguments(plan);
    g_autoptr(GString) file = g_string_new(NULL);
    for (char **word = arguments; *word != NULL; word++) {
        g_autofree char *escaped = text_substitute(*word, "[\\s'\"\\\\]", "\\\\\\0");
        /* gcc replaces "-Xlinker @FILE" by "-Xlinker" and the file's words, so the first word needs
         * no -Xlinker of its own. */
        g_string_append_printf(file, "%s%s\n", word == arguments ? "" : "-Xlinker ", escaped);
    }
    g_autofree char *cudart = locate_library("cudart", plan->library_dirs);
    words_add_all(argv,
                  WORDS("-Xcompiler=" DWARF_VERSION ",-g1", "-Xlinker=@" WORK_DIR "/link.args",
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

/* With `is_watched` the program is linked with cucell's runtime. */
static gboolean run_nvcc(NvccRun *run, const Pipeline *pipeline, const char *output,
                         gboolean is_watched, Outcome *outcome)
{
    *run = (NvccRun){pipeline, folder_new(pipeline->build->folder->path, &outcome->error),
                     words_new(), g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    words_add(run->argv, pipeline->request->nvcc);
    if (run->folder == NULL ||
        (is_watched && !add_runtime(run->argv, run->folder, pipeline->plan, &outcome->error)))
        return FALSE;
    words_add_all(run->argv, pipeline->flags);
    if (!add_sources(run, &outcome->error))
        return FALSE;
    words_add_all(run->argv, WORDS("--keep", "--keep-dir", WORK_DIR, "-o", (char *)output));
    gboolean built = step_run(pipeline->job, run->folder,
                              &(Step){"running nvcc", "nvcc", words_argv(run->argv)}, outcome);
    g_hash_table_foreach(run->links, restore_folder_name, outcome->log);
    if (pipeline->request->keep_device_code && pipeline->build->device_code->len == 0)
        pipeline_keep_device_code(pipeline->build, run->folder);
    return built;
}

gboolean pipeline_run_nvcc(const Pipeline *pipeline, Outcome *outcome)
{
    Build *build = pipeline->build;
    g_ptr_array_set_size(build->device_code, 0);
    g_auto(NvccRun) run = {0};
    if (!run_nvcc(&run, pipeline, PROGRAM_PATH, !pipeline->plan->is_static, outcome)) {
        gboolean lacks_main = link_lacked_main(run.folder, outcome);
        if (lacks_main)
            remove_linker_messages(outcome->log);
        return lacks_main;
    }
    if (!pipeline->plan->makes_program ||
        renameat(run.folder->fd, PROGRAM, build->folder->fd, PROGRAM) != 0)
        return fail(&outcome->error, ERROR_USAGE,
                    "With these compiler flags nvcc makes no program to run.\n"
                    "To keep what it makes, name a file for it with -o among them.\n%s",
                    outcome->log->str);
    build->product = PRODUCT_EXECUTABLE;
    build->program = folder_path(build->folder, PROGRAM);
    return TRUE;
}

gboolean pipeline_write_file(const Pipeline *pipeline, const char *path, Outcome *outcome)
{
    g_auto(NvccRun) run = {0};
    return run_nvcc(&run, pipeline, path, FALSE, outcome);
}
