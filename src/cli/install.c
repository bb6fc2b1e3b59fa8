#include "cli/install.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "sys/sweep.h"

#define DEFAULT_NAME "cucell"
#define SPEC_FILE "kernel.json"

typedef struct {
    gboolean user;
    gboolean sys_prefix;
    char *prefix;
    char *name;
    char *display_name;
    GStrv variables;
} Options;

static void options_clear(Options *options)
{
    g_free(options->prefix);
    g_free(options->name);
    g_free(options->display_name);
    g_strfreev(options->variables);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_clear)

/*
 * Jupyter's rule for kernel names, except that a leading dot is refused, so ".." cannot escape the
 * kernels folder.
 */
static gboolean check_name(const char *name, GError **error)
{
    return name == NULL || text_matches(name, "\\A[A-Za-z0-9][A-Za-z0-9._-]*\\z") ||
           fail(error, ERROR_USAGE,
                "\"%s\" cannot name a kernel. Start with a letter or digit, and use only "
                "those, \".\", \"_\" and \"-\".",
                name);
}

static gboolean check_options(const Options *options, char *const *rest, GError **error)
{
    if (rest[0] != NULL)
        return fail(error, ERROR_USAGE, "Unexpected argument \"%s\".", rest[0]);
    if (options->user + options->sys_prefix + (options->prefix != NULL) > 1)
        return fail(error, ERROR_USAGE, "Give only one of --user, --sys-prefix and --prefix.");
    if (g_strcmp0(options->prefix, "") == 0)
        return fail(error, ERROR_USAGE, "--prefix needs a folder.");
    return check_name(options->name, error);
}

/*
 * String options are declared as file names, because GLib would otherwise convert them from the
 * locale's encoding.
 */
static gboolean parse_options(Options *options, char **argv, const char *summary,
                              const GOptionEntry *more, GError **error)
{
    const GOptionEntry entries[] = {
        {"user", 0, 0, G_OPTION_ARG_NONE, &options->user, "For this user (the default)", NULL},
        {"sys-prefix", 0, 0, G_OPTION_ARG_NONE, &options->sys_prefix,
         "In this virtual or conda environment", NULL},
        {"prefix", 0, 0, G_OPTION_ARG_FILENAME, &options->prefix,
         "Under DIR/share/jupyter; /usr/local serves every user", "DIR"},
        {"name", 0, 0, G_OPTION_ARG_FILENAME, &options->name, "The kernel's name", "NAME"},
        {NULL, 0, 0, 0, NULL, NULL, NULL},
    };
    g_autofree char *command = g_strconcat("cucell ", argv[0], NULL);
    g_set_prgname(command);
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_summary(context, summary);
    g_option_context_add_main_entries(context, entries, NULL);
    if (more != NULL)
        g_option_context_add_main_entries(context, more, NULL);

    g_auto(GStrv) words = g_strdupv(argv);
    return g_option_context_parse_strv(context, &words, error) &&
           check_options(options, words + 1, error);
}

static gboolean folder_holds(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

/* The environment that holds this program, as with Python's sys.prefix, or else the active one. */
static char *environment_prefix(GError **error)
{
    g_autofree char *own = installed_path("../..");
    if (folder_holds(own, "pyvenv.cfg") || folder_holds(own, "conda-meta"))
        return g_steal_pointer(&own);
    const char *active = env_get(environ, "VIRTUAL_ENV");
    if (active == NULL)
        active = env_get(environ, "CONDA_PREFIX");
    if (active == NULL)
        fail(error, ERROR_USAGE,
             "No virtual or conda environment is active. Activate one, or use --prefix DIR.");
    return g_strdup(active);
}

static char *kernels_folder(const Options *options, GError **error)
{
    if (options->prefix != NULL || options->sys_prefix) {
        g_autofree char *prefix =
            options->sys_prefix ? environment_prefix(error) : g_strdup(options->prefix);
        return prefix != NULL ? g_build_filename(prefix, "share/jupyter/kernels", NULL) : NULL;
    }
    const char *data = env_get(environ, "JUPYTER_DATA_DIR");
    return data != NULL ? g_build_filename(data, "kernels", NULL)
                        : g_build_filename(g_get_user_data_dir(), "jupyter/kernels", NULL);
}

/* Jupyter ignores the case of a kernel's name. */
static char *spec_folder(const char *kernels, const char *name)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);
    return g_build_filename(kernels, lower, NULL);
}

static json_t *spec_read(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, SPEC_FILE, NULL);
    return json_load_file(path, 0, NULL);
}

static gboolean spec_is_ours(const char *folder)
{
    json_auto_t *spec = spec_read(folder);
    return json_is_true(json_object_get(json_object_get(spec, "metadata"), "cucell"));
}

static gboolean spec_add_variable(json_t *spec, const char *assignment, GError **error)
{
    g_auto(GStrv) parts = text_match(assignment, "(?s)\\A([A-Za-z_][A-Za-z0-9_]*)=(.*)");
    if (parts == NULL || !g_utf8_validate(assignment, -1, NULL))
        return fail(error, ERROR_USAGE, "--env needs NAME=VALUE in UTF-8, not \"%s\".", assignment);
    if (json_object_get(spec, "env") == NULL)
        json_object_set_new(spec, "env", json_object());
    json_object_set_new(json_object_get(spec, "env"), parts[1], json_string(parts[2]));
    return TRUE;
}

static char *display_name(const Options *options, const json_t *spec)
{
    const char *usual = json_string_value(json_object_get(spec, "display_name"));
    if (options->display_name != NULL)
        return g_utf8_make_valid(options->display_name, -1);
    if (options->name == NULL || g_ascii_strcasecmp(options->name, DEFAULT_NAME) == 0)
        return g_strdup(usual);
    return g_strdup_printf("%s (%s)", usual, options->name);
}

static gboolean spec_customize(json_t *spec, const Options *options, GError **error)
{
    g_autofree char *program = installed_path("../../bin/cucell");
    if (json_array_set_new(json_object_get(spec, "argv"), 0, json_string(program)) != 0)
        return fail(error, ERROR_SETUP, "Jupyter cannot start %s: the path is not UTF-8.", program);
    g_autofree char *shown = display_name(options, spec);
    json_object_set_new(spec, "display_name", json_string(shown));
    for (char **each = options->variables; each != NULL && *each != NULL; each++)
        if (!spec_add_variable(spec, *each, error))
            return FALSE;
    return TRUE;
}

static gboolean write_file(const char *folder, const char *name, const char *data, gssize size,
                           GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    /* GLib would keep the mode of a file that it replaces. */
    unlink(path);
    return g_file_set_contents_full(path, data, size, G_FILE_SET_CONTENTS_CONSISTENT, 0644, error);
}

static gboolean copy_logos(const char *template, const char *folder, GError **error)
{
    g_auto(GStrv) logos = files_matching(template, "logo-*");
    for (char **logo = logos; *logo != NULL; logo++) {
        g_autofree char *name = g_path_get_basename(*logo);
        g_autofree char *data = NULL;
        gsize size = 0;
        if (!g_file_get_contents(*logo, &data, &size, error) ||
            !write_file(folder, name, data, (gssize)size, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean spec_write(const json_t *spec, const char *folder, GError **error)
{
    if (folder_holds(folder, SPEC_FILE) && !spec_is_ours(folder))
        return fail(error, ERROR_USAGE, "%s is another kernel. Choose another --name.", folder);
    if (g_mkdir_with_parents(folder, 0755) != 0)
        return fail_errno(error, "Cannot create %s", folder);
    g_autofree char *json = json_dumps(spec, JSON_INDENT(2));
    g_autofree char *text = g_strconcat(json, "\n", NULL);
    return write_file(folder, SPEC_FILE, text, -1, error);
}

static gboolean install(const Options *options, GError **error)
{
    g_autofree char *kernels = kernels_folder(options, error);
    if (kernels == NULL)
        return FALSE;
    g_autofree char *template = installed_path("kernelspec");
    json_auto_t *spec = spec_read(template);
    if (spec == NULL)
        return fail(error, ERROR_SETUP, "Cannot read %s/" SPEC_FILE ". Reinstall cucell.",
                    template);

    /* Every user must be able to read a shared kernelspec, whatever the admin's umask. */
    if (options->prefix != NULL || options->sys_prefix)
        umask(022);
    g_autofree char *folder =
        spec_folder(kernels, options->name != NULL ? options->name : DEFAULT_NAME);
    if (!spec_customize(spec, options, error) || !spec_write(spec, folder, error) ||
        !copy_logos(template, folder, error))
        return FALSE;
    printf("Installed %s\n", folder);
    return TRUE;
}

static gboolean spec_remove(const char *folder, GError **error)
{
    if (access(folder, W_OK) != 0)
        return fail_errno(error, "Cannot remove %s", folder);
    sweep_folder(folder);
    if (g_file_test(folder, G_FILE_TEST_EXISTS))
        return fail(error, ERROR_SYSTEM, "Cannot remove all of %s.", folder);
    printf("Removed %s\n", folder);
    return TRUE;
}

static gboolean uninstall(const Options *options, GError **error)
{
    g_autofree char *kernels = kernels_folder(options, error);
    if (kernels == NULL)
        return FALSE;
    g_auto(GStrv) names = folder_list(kernels);
    gboolean found = FALSE;
    for (char **name = names; *name != NULL; name++) {
        g_autofree char *folder = g_build_filename(kernels, *name, NULL);
        gboolean is_wanted = options->name == NULL || g_ascii_strcasecmp(options->name, *name) == 0;
        if (!is_wanted || !spec_is_ours(folder))
            continue;
        if (!spec_remove(folder, error))
            return FALSE;
        found = TRUE;
    }
    return found || fail(error, ERROR_USAGE, "There is no such cucell kernel in %s.", kernels);
}

static int report(const GError *error)
{
    if (error == NULL)
        return EXIT_SUCCESS;
    fprintf(stderr, "cucell: %s\n", error->message);
    return EXIT_FAILURE;
}

int install_main(G_GNUC_UNUSED int argc, char **argv)
{
    g_auto(Options) options = {0};
    const GOptionEntry entries[] = {
        {"display-name", 0, 0, G_OPTION_ARG_FILENAME, &options.display_name,
         "The name that Jupyter shows", "TEXT"},
        {"env", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options.variables,
         "Set a variable, such as CUCELL_TIMEOUT=60; can be repeated", "NAME=VALUE"},
        {NULL, 0, 0, 0, NULL, NULL, NULL},
    };
    g_autoptr(GError) error = NULL;
    if (parse_options(&options, argv, "Lists the kernel in Jupyter.", entries, &error))
        install(&options, &error);
    return report(error);
}

int uninstall_main(G_GNUC_UNUSED int argc, char **argv)
{
    g_auto(Options) options = {0};
    g_autoptr(GError) error = NULL;
    if (parse_options(&options, argv,
                      "Removes cucell's kernels from Jupyter: all of them, or the one named.", NULL,
                      &error))
        uninstall(&options, &error);
    return report(error);
}
