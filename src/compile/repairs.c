#include "compile/repairs.h"

#include <string.h>

#include "base/text.h"
#include "cell/lexer.h"
#include "cell/source.h"

typedef struct {
    const char *flag;
    const char *note;
    const char *in_log;   /* the error that it answers */
    const char *in_flags; /* the user has already dealt with it */
} Repair;

#define UNDEFINED(name) "undefined reference to .{1,3}?" name
#define BY_HAND(flags) " To do it yourself, add -c \"" flags "\"."
#define LIBRARY(name, title, symbols)                                                              \
    {                                                                                              \
        "-l" name, "Linked " title ", which the program uses." BY_HAND("-l" name),                 \
            UNDEFINED(symbols), NULL                                                               \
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
     "requires separate compilation mode|Unresolved extern function|"
     "-static-global-template-stub=true",
     "(-rdc|-relocatable-device-code)\\b"},
    {"-Xcompiler=-fopenmp", "Turned on OpenMP." BY_HAND("-Xcompiler -fopenmp"), UNDEFINED("omp_"),
     "openmp"},
    {"--extended-lambda", "Allowed __device__ lambdas." BY_HAND("--extended-lambda"),
     "requires --(expt-)?extended-lambda", NULL},
    {"--pre-include=stdio.h",
     "Included stdio.h for printf. To do it yourself, add #include <stdio.h>.",
     "identifier \"printf\" is undefined|printf.{1,3} was not declared", NULL},
};

static gboolean is_open(const Repair *repair, char *const *flags)
{
    g_autofree char *line = g_strjoinv(" ", (GStrv)flags);
    return !words_contain(flags, repair->flag) &&
           (repair->in_flags == NULL || !text_matches(line, repair->in_flags));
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

void repairs_advise(const GPtrArray *sources, const char *host_flags, const char *log,
                    GPtrArray *notes)
{
    if (text_matches(log, "^\\S.*is treated as a static definition"))
        words_add(
            notes,
            "Each file gets a copy of its own of an extern __device__ variable, as under nvcc. "
            "To share one, add -c \"-rdc=true\".");
    gboolean has_pragmas = FALSE;
    for (guint i = 0; !has_pragmas && i < sources->len; i++) {
        const char *text = ((Source *)sources->pdata[i])->text;
        g_autofree char *code = strstr(text, "omp") != NULL ? lexer_code_only(text) : NULL;
        has_pragmas = code != NULL && text_matches(code, "^\\s*#\\s*pragma\\s+omp\\b");
    }
    if (has_pragmas && strstr(host_flags, "-fopenmp") == NULL)
        words_add(
            notes,
            "The OpenMP pragmas have no effect, as under nvcc, so that code runs on one thread. "
            "To turn them on, add -c \"-Xcompiler -fopenmp\".");
}
