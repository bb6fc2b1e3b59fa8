/* Cells: magic lines, flags, and the lexer's view of the code. */
#include <string.h>

#include "cell/cell.h"
#include "cell/lexer.h"
#include "cell/source.h"
#include "cucell/engine.h"

static void check_code(const char *text)
{
    g_autofree char *code = lexer_code_only(text);
    g_assert_cmpuint(strlen(code), ==, strlen(text));
    g_assert_cmpint(line_number_at(code, strlen(code)), ==, line_number_at(text, strlen(text)));
    Source *source = source_new(CELL_FILE_NAME, text, 1);
    gsize length = 0;
    g_free(lexer_head(source->text, &length));
    g_assert_cmpuint(length, <=, strlen(source->text));
    g_free(source_text_from(source, length));
    source_outline(source);
    source_free(source);
}

int LLVMFuzzerTestOneInput(const guint8 *data, gsize size)
{
    g_autofree char *text = g_strndup((const char *)data, size);
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) commands = cell_parse(text, 1, &error);
    g_assert_true((commands == NULL) == (error != NULL));
    for (guint i = 0; commands != NULL && i < commands->len; i++) {
        const Command *command = commands->pdata[i];
        g_free(flags_format(&command->flags));
        g_strfreev(compiler_args_split(flag_text(&command->flags, FLAG_COMPILER_ARGS), NULL));
        if (command->body != NULL)
            check_code(command->body);
    }
    engine_check_complete(text);
    return 0;
}
