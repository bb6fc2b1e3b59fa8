#include "compile/nvcc_flags.h"

#include <string.h>

#include "base/process.h"
#include "base/text.h"
#include "compile/repairs.h"
#include "toolchain/gpus.h"

/* cucell itself finds the architecture, and needs the shared CUDA runtime to watch its calls. */
static GStrv without_overridden(char *const *flags)
{
    GPtrArray *kept = words_new();
    for (; *flags != NULL; flags++) {
        g_autofree char *pair = g_strjoin("=", flags[0], flags[1], NULL);
        gboolean is_apart = strchr(*flags, '=') == NULL && flags[1] != NULL;
        if (text_matches(is_apart ? pair : *flags,
                         "\\A((-arch|--gpu-architecture)=native|--?cudart=\\w+)\\z"))
            flags += is_apart;
        else
            words_add(kept, *flags);
    }
    return words_finish(kept);
}

/* conda's nvcc comes with a compiler, which only an activated environment tells it about. */
static void add_conda_compiler(GPtrArray *flags, const BuildRequest *request)
{
    g_autofree char *gcc = program_find("gcc", request->env);
    g_autofree char *folder = g_path_get_dirname(request->nvcc);
    g_auto(GStrv) found = gcc == NULL ? files_matching(folder, "*-conda-linux-gnu-g++") : NULL;
    g_autofree char *given = g_strjoinv(" ", words_argv(flags));
    if (found != NULL && *found != NULL && env_get(request->env, "NVCC_CCBIN") == NULL &&
        !text_matches(given, "-ccbin|--compiler-bindir"))
        words_add_all(flags, WORDS("-ccbin", *found));
}

GStrv nvcc_flags_choose(const BuildRequest *request, Build *build)
{
    GStrv supported = build->toolkit.architectures;
    g_auto(GStrv) wanted = without_overridden(request->flags);
    g_auto(GStrv) current =
        repairs_drop_retired(wanted, architecture_lowest(supported), build->notes);
    g_autoptr(GPtrArray) all = words_new();
    words_add_all(all, current);
    for (char **variable = WORDS("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"); *variable != NULL;
         variable++) {
        g_auto(GStrv) more = words_split(env_get(request->env, *variable), NULL);
        words_add_all(all, more);
    }
    g_auto(GStrv) architecture =
        architecture_flags(request->architectures, supported, words_argv(all));
    GPtrArray *flags = words_new();
    words_add_all(flags, architecture);
    words_add_all(flags, current);
    words_add(flags, "-Wno-deprecated-gpu-targets");
    add_conda_compiler(flags, request);
    return words_finish(flags);
}
