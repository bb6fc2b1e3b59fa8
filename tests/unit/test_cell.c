#include <string.h>

#include "base/text.h"
#include "cell/cell.h"
#include "cucell/engine.h"

/* Each command as NAME(LINE), with NUMBER:BODY when it has one. An error as its message. */
static char *outline(const char *code)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) commands = cell_parse(code, 1, &error);
    GString *text = g_string_new(commands == NULL ? error->message : "");
    for (guint i = 0; commands != NULL && i < commands->len; i++) {
        const Command *command = commands->pdata[i];
        g_string_append_printf(text, "%s(%s)", command->magic->name, command->line);
        if (command->body != NULL)
            g_string_append_printf(text, "%d:%s", command->body_line, command->body);
    }
    return g_string_free(text, FALSE);
}

static void test_commands(void)
{
    static const char *const cases[][2] = {
        {"", "%%cu()1:"},
        {"#!ls\n# if in doubt, ask\n#print(x)", "%%cu()4:"},
        {"int x;", "%%cu()1:int x;\n"},
        {"#@title\n\nint x;", "%%cu()3:int x;\n"},
        {"# include <x>", "%%cu()1:# include <x>\n"},
        {"# if A\nint x;", "%%cu()1:# if A\nint x;\n"},
        {"#defin A\nint x;", "%%cu()1:#defin A\nint x;\n"},
        {"// a \\\nb\n", "%%cu()1:// a \\\nb\n"},
        {"#define NOT(a) \\\n !a", "%%cu()1:#define NOT(a) \\\n !a\n"},
        {"\ufeff\r\n # a\r\n%%cuda\u00a0-t \r\n# b\r", "%%cuda(-t)4:# b\n"},
        {"!a \\\nb\n# define the path\n%cd c\n%%sh\n!d", "!(a  b)%cd(c)%%sh()6:!d\n"},
        {"%%time\n#include <x>", "%%time()%%cu()2:#include <x>\n"},
        {"%%time\n!a\n%%file b\n%%time", "%%time()!(a)%%file(b)4:%%time\n"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *found = outline(cases[i][0]);
        g_assert_cmpstr(found, ==, cases[i][1]);
    }
}

static void test_mistakes(void)
{
    static const char *const cases[][2] = {
        {"!a\n\nint x;", "Line 3 is neither"},
        {"# include <x>\n%%cu", "Line 1 is neither"},
        {"%%cu #pragma once", "There is code on the line"},
        {"%%cu -c \"a", "A quote is not closed"},
        {"%%time\n!a\n%%time", "A cell can have only one"},
        {"%", "Unknown magic %."},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *found = outline(cases[i][0]);
        g_assert_true(g_str_has_prefix(found, cases[i][1]));
    }
}

static void test_variables(void)
{
    static const char *const cases[][2] = {
        {"%%file $A", "x 'y\" $A"},   {"%%file \"<${A}>\"", "<x 'y\" $A>"},
        {"%%file '$A$$'", "$A$$"},    {"%%file \\$A$$A$1${$", "$A$A$1${$"},
        {"%%file a$E # $UNSET", "a"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Command) command = command_parse(cases[i][0], NULL);
        g_assert_true(command_expand(command, WORDS("A=x 'y\" $A", "E="), NULL));
        g_assert_cmpstrv(command->operands, WORDS((char *)cases[i][1]));
    }
    g_autoptr(Command) unset = command_parse("%%file $A", NULL);
    g_assert_false(command_expand(unset, WORDS("B=1"), NULL));
    g_autoptr(Command) literal = command_parse("%%file $A", NULL);
    g_assert_true(command_expand(literal, NULL, NULL));
    g_assert_cmpstrv(literal->operands, WORDS("$A"));
}

static void test_completeness(void)
{
    static const struct {
        const char *code;
        Completeness expected;
    } cases[] = {
        {"", CELL_COMPLETE},
        {"# a remark", CELL_COMPLETE},
        {"!ls", CELL_COMPLETE},
        {"!ls \\", CELL_INCOMPLETE},
        {"%%cu", CELL_INCOMPLETE},
        {"%%cu --help", CELL_COMPLETE},
        {"%%bash\nls", CELL_INCOMPLETE},
        {"%%bash\nls\n", CELL_COMPLETE},
        {"#include <stdio.h>", CELL_INCOMPLETE},
        {"#include <stdio.h>\n\n", CELL_COMPLETE},
        {"int main() {\n\n", CELL_INCOMPLETE},
        {"int main() { f('{'); } // (", CELL_COMPLETE},
        {"%%time\nint main() {", CELL_INCOMPLETE},
        {"int x; /* open", CELL_INCOMPLETE},
        {"}", CELL_INVALID},
        {"%%nothing", CELL_INVALID},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_test_message("%s", cases[i].code);
        g_assert_cmpint(engine_check_complete(cases[i].code), ==, cases[i].expected);
    }
}

static void test_size_limit(void)
{
    g_autofree char *code = g_strnfill(CELL_MAX_SIZE + 1, 'x');
    g_assert_null(cell_parse(code, 1, NULL));
    g_autoptr(GPtrArray) commands = cell_parse(code + 1, 1, NULL);
    g_assert_cmpuint(strlen(((Command *)commands->pdata[0])->body), ==, CELL_MAX_SIZE + 1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/cell/commands", test_commands);
    g_test_add_func("/cell/mistakes", test_mistakes);
    g_test_add_func("/cell/variables", test_variables);
    g_test_add_func("/cell/completeness", test_completeness);
    g_test_add_func("/cell/size-limit", test_size_limit);
    return g_test_run();
}
