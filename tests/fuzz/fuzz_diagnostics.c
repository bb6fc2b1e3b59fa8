/* Compilers' logs, through to the report. The input is also the cell that they are about. */
#include "cell/source.h"
#include "explain/diagnostics.h"

int LLVMFuzzerTestOneInput(const guint8 *data, gsize size)
{
    g_autofree char *log = g_utf8_make_valid((const char *)data, (gssize)size);
    g_autoptr(GPtrArray) sources = sources_new();
    g_ptr_array_add(sources, source_new(CELL_FILE_NAME, log, 2));
    Places places = {sources, 1, "/absent", NULL};
    g_autoptr(GPtrArray) diagnostics = diagnostics_parse(log);
    g_auto(CompileReport) report = diagnostics_report(diagnostics, &places);
    diagnose_mistake(report.errors, &places);
    g_assert_cmpint(report.error_count, <=, (int)diagnostics->len);
    return 0;
}
