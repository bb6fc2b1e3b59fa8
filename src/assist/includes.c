#include "assist/includes.h"

#include <string.h>

#include "base/files.h"
#include "base/text.h"
#include "cell/groups.h"

enum { INCLUDE_BUDGET = 1300 << 10, MAX_INCLUDES = 40, TOOLKIT_FILE_MAX_SIZE = 4 << 20 };

static const char *const toolkit_headers[] = {
    "cuda_runtime_api.h",
    "cuda_runtime.h",
    "driver_types.h",
    "driver_functions.h",
    "texture_types.h",
    "surface_types.h",
    "channel_descriptor.h",
    "vector_types.h",
    "vector_functions.h",
    "device_atomic_functions.h",
    "crt/device_functions.h",
    "crt/device_double_functions.h",
    "crt/math_functions.h",
    "crt/sm_70_rt.h",
    "crt/sm_80_rt.h",
    "sm_20_atomic_functions.h",
    "sm_32_atomic_functions.h",
    "sm_60_atomic_functions.h",
    "sm_20_intrinsics.h",
    "sm_30_intrinsics.h",
    "sm_32_intrinsics.h",
    "sm_61_intrinsics.h",
    "texture_indirect_functions.h",
};

/* A fixed list, since finding the host compiler's include folders would mean running it. */
static const char *const standard_headers[] = {
    "algorithm",  "array",   "cassert",  "cfloat",   "chrono",   "climits",
    "cmath",      "cstdint", "cstdio",   "cstdlib",  "cstring",  "fstream",
    "functional", "iomanip", "iostream", "limits",   "map",      "memory",
    "numeric",    "random",  "sstream",  "string",   "thread",   "unordered_map",
    "utility",    "vector",  "assert.h", "float.h",  "limits.h", "math.h",
    "stdint.h",   "stdio.h", "stdlib.h", "string.h", "time.h",   "unistd.h",
};

void complete_path(const char *folder, const char *typed, const char *suffixes, GPtrArray *matches)
{
    const char *last = strrchr(typed, '/') != NULL ? strrchr(typed, '/') + 1 : typed;
    g_autofree char *typed_folder = g_strndup(typed, last - typed);
    g_autofree char *path = g_canonicalize_filename(typed_folder, folder);
    g_auto(GStrv) names = folder_list(path);
    for (char **name = names; *name != NULL && matches->len < MAX_MATCHES; name++) {
        if (!g_str_has_prefix(*name, last) || (**name == '.' && *last != '.') ||
            !g_utf8_validate(*name, -1, NULL))
            continue;
        g_autofree char *entry = g_build_filename(path, *name, NULL);
        if (g_file_test(entry, G_FILE_TEST_IS_DIR))
            words_take(matches, g_strconcat(*name, "/", NULL));
        else if (suffixes == NULL || text_matches(*name, suffixes))
            words_add(matches, *name);
    }
}

static GStrv include_folders(const AssistContext *context, gboolean is_quoted)
{
    GPtrArray *folders = words_new();
    if (is_quoted && context->cwd != NULL)
        words_add(folders, context->cwd);
    if (context->groups_folder != NULL)
        words_take(folders, g_build_filename(context->groups_folder, SHARED_GROUP, NULL));
    words_take(folders, installed_path("include"));
    if (context->toolkit_include != NULL) {
        words_add(folders, context->toolkit_include);
        /* Thrust, CUB and libcu++ are here from CUDA 13. */
        words_take(folders, g_build_filename(context->toolkit_include, "cccl", NULL));
    }
    return words_finish(folders);
}

void complete_include(const AssistContext *context, const char *typed, gboolean is_quoted,
                      GPtrArray *matches)
{
    g_auto(GStrv) folders = include_folders(context, is_quoted);
    for (char **folder = folders; *folder != NULL; folder++)
        complete_path(*folder, typed, "\\.(?:h|hh|hpp|cuh|inl|cu)\\z|\\A[a-z_]+\\z", matches);
    for (gsize i = 0; !is_quoted && i < G_N_ELEMENTS(standard_headers); i++)
        if (g_str_has_prefix(standard_headers[i], typed))
            words_add(matches, standard_headers[i]);
}

Index *index_toolkit(const char *folder)
{
    Index *index = index_new();
    for (gsize i = 0; folder != NULL && i < G_N_ELEMENTS(toolkit_headers); i++) {
        g_autofree char *path = g_canonicalize_filename(toolkit_headers[i], folder);
        g_autofree char *text = index_read(path, TOOLKIT_FILE_MAX_SIZE);
        if (text != NULL)
            index_add(index, path, text);
    }
    return index;
}

static char *find_header(const char *name, const char *beside, char *const *folders)
{
    g_autofree char *path = beside != NULL ? g_canonicalize_filename(name, beside) : NULL;
    for (; path == NULL || !g_file_test(path, G_FILE_TEST_IS_REGULAR); folders++) {
        if (*folders == NULL)
            return NULL;
        g_free(path);
        path = g_canonicalize_filename(name, *folders);
    }
    return g_steal_pointer(&path);
}

static void queue_includes(GPtrArray *queue, const char *text, const char *beside,
                           char *const *folders)
{
    for (const char *at = text; queue->len < MAX_INCLUDES && (at = strstr(at, "#include")) != NULL;
         at++) {
        g_autofree char *line = g_strndup(at, MIN(strcspn(at, "\n"), 400));
        g_auto(GStrv) include = text_match(line, "\\A#include\\s*[<\"]([^>\"]+)[>\"]");
        g_autofree char *path = include != NULL ? find_header(include[1], beside, folders) : NULL;
        if (path != NULL && !words_contain(words_argv(queue), path))
            words_add(queue, path);
    }
}

/*
 * Breadth first, so that the size budget goes first to the headers that the cell includes directly.
 */
void index_includes(Index *index, const Index *toolkit, const AssistContext *context,
                    const char *text)
{
    g_auto(GStrv) folders = include_folders(context, TRUE);
    g_autoptr(GPtrArray) queue = words_new();
    queue_includes(queue, text, NULL, folders);
    gsize budget = INCLUDE_BUDGET;
    for (guint i = 0; i < queue->len; i++) {
        const char *path = queue->pdata[i];
        g_autofree char *header = index_has_file(toolkit, path) ? NULL : index_read(path, budget);
        if (header == NULL)
            continue;
        budget -= MIN(budget, strlen(header));
        index_add(index, path, header);
        g_autofree char *beside = g_path_get_dirname(path);
        queue_includes(queue, header, beside, folders);
    }
}
