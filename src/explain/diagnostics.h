/* What nvcc's tools, the host compiler and the linker say, as records. No I/O. */
#pragma once

#include "explain/places.h"

typedef struct {
    Place place;
    char *text;
} Context;

typedef struct {
    Severity severity;
    Place place;
    char *message;
    /* NVIDIA's front ends quote the preprocessed line, and point into that. */
    char *quoted;
    GArray *origins; /* of Context: the instantiations and includes that led here */
    GArray *notes;   /* of Context */
} Diagnostic;

/* A list of Diagnostic, each once. A line that is not understood becomes a note. */
GPtrArray *diagnostics_parse(const char *log);

typedef struct {
    GString *errors;
    GString *others;
    int error_count;
} CompileReport;

CompileReport diagnostics_report(const GPtrArray *diagnostics, const Places *places);
void compile_report_clear(CompileReport *report);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CompileReport, compile_report_clear)

/* When code that did not compile is not C++ at all, says what it is. Returns the summary, or NULL.
 */
const char *diagnose_mistake(GString *report, const Places *places);
