/* Any text as a cell, with the cursor at its first @. */
#include <string.h>

#include "assist/assist.h"

int LLVMFuzzerTestOneInput(const guint8 *data, size_t size)
{
    g_autoptr(Assistant) assistant = assistant_new();
    AssistContext context = {.cwd = "/nonexistent"};
    g_autofree char *code = g_utf8_make_valid(size > 0 ? (const char *)data : "", (gssize)size);
    gsize cursor = strcspn(code, "@"), start = 0;
    g_auto(GStrv) matches = assistant_complete(assistant, &context, code, cursor, &start);
    g_assert_true(start <= cursor && g_utf8_validate(code + start, -1, NULL));
    g_autofree char *help = assistant_inspect(assistant, &context, code, cursor);
    g_assert_true(help == NULL || g_utf8_validate(help, -1, NULL));
    return 0;
}
