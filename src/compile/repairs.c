#include "compile/repairs.h"

#include <string.h>

#include "base/text.h"
#include "cell/lexer.h"
#include "cell/source.h"
#include "toolchain/gpus.h"

typedef struct {
    const char *flag;
    const char *note;
    const char *in_log;
    const char *in_source;
    const char *in_flags; /* the user has already dealt with it */
} Repair;

#define UNDEFINED(name) "undefined reference to .{1,3}?" name
#define BY_HAND(flags) " To do it yourself, add -c \"" flags "\"."
#define LIBRARY(name, title, symbols)                                                              \
    {                                                                                              \
        "-l" name, "Linked " title ", which the program uses." BY_HAND("-l" name),                 \
            UNDEFINED(symbols), NULL, NULL                                                         \
    }

static const Repair table[] = {
    LIBRARY("cublas", "cuBLAS", "cublas(?!Lt)[A-Z]"),
    LIBRARY("cublasLt", "cuBLASLt", "cublasLt[A-Z]"),
    LIBRARY("curand", "cuRAND", "curand[A-Z]"),
    LIBRARY("cufft", "cuFFT", "cufft[A-Z]"),
    LIBRARY("cusparse", "cuSPARSE", "cusparse[A-Z]"),
    LIBRARY("cusolver", "cuSOLVER", "cusolver[A-Z]"),
    LIBRARY("nvrtc", "NVRTC", "nvrtc[A-Z]"),
    LIBRARY("cuda", "the driver library", "cu[A-Z]\\w+['’]"),
    {"-rdc=true",
     "Used separate compilation, since device code launches kernels or spans files." BY_HAND(
         "-rdc=true"),
     "requires separate compilation mode|Unresolved extern function|is treated as a static "
     "definition|-static-global-template-stub=true",
     NULL, "(-rdc|-relocatable-device-code)\\b"},
    {"-Xcompiler=-fopenmp", "Turned on OpenMP." BY_HAND("-Xcompiler -fopenmp"), UNDEFINED("omp_"),
     "^\\s*#\\s*(pragma\\s+omp\\b|include\\s*<omp\\.h>)", "openmp"},
    {"--extended-lambda", "Allowed __device__ lambdas." BY_HAND("--extended-lambda"),
     "requires --(expt-)?extended-lambda", NULL, NULL},
    {"--pre-include=stdio.h",
     "Included stdio.h for printf. To do it yourself, add #include <stdio.h>.",
     "identifier \"printf\" is undefined|printf.{1,3} was not declared", NULL, NULL},
};

static gboolean is_open(const Repair *repair, char *const *flags)
{
    g_autofree char *line = g_strjoinv(" ", (GStrv)flags);
    return !words_contain(flags, repair->flag) &&
           (repair->in_flags == NULL || !text_matches(line, repair->in_flags));
}

Repairs repairs_from_sources(const GPtrArray *sources, char *const *flags)
{
    Repairs found = 0;
    for (guint i = 0; i < sources->len; i++) {
        g_autofree char *code = lexer_code_only(((Source *)sources->pdata[i])->text);
        for (gsize row = 0; row < G_N_ELEMENTS(table); row++)
            if (table[row].in_source != NULL && text_matches(code, table[row].in_source) &&
                is_open(&table[row], flags))
                found |= 1U << row;
    }
    return found;
}

Repairs repairs_from_log(const char *log, char *const *flags)
{
    Repairs found = 0;
    for (gsize row = 0; *log != '\0' && row < G_N_ELEMENTS(table); row++)
        if (text_matches(log, table[row].in_log) && is_open(&table[row], flags))
            found |= 1U << row;
    return found;
}

void repairs_apply(Repairs repairs, GPtrArray *flags)
{
    for (gsize row = 0; row < G_N_ELEMENTS(table); row++)
        if (repairs & (1U << row))
            words_add(flags, table[row].flag);
}

void repairs_describe(Repairs repairs, GPtrArray *notes)
{
    for (gsize row = 0; row < G_N_ELEMENTS(table); row++)
        if (repairs & (1U << row))
            words_add(notes, table[row].note);
}

GStrv repairs_drop_retired(char *const *flags, int lowest, GPtrArray *notes)
{
    GPtrArray *kept = words_new();
    for (; *flags != NULL; flags++) {
        g_auto(GStrv) option = text_match(
            *flags,
            "\\A(-arch|--gpu-architecture|-code|--gpu-code|-gencode|--generate-code)(=?)(.*)");
        gboolean is_apart = option != NULL && *option[2] == '\0' && flags[1] != NULL;
        const char *value = option == NULL ? "" : is_apart ? flags[1] : option[3];
        int architecture = architecture_number(value);
        if (option == NULL || architecture == 0 || architecture >= lowest) {
            words_add(kept, *flags);
            continue;
        }
        words_take(notes,
                   g_strdup_printf("Left out %s %s, since this toolkit starts at sm_%d. You can "
                                   "delete the flag: cucell builds for the attached GPU.",
                                   option[1], value, lowest));
        flags += is_apart;
    }
    return words_finish(kept);
}
