#include "cell/lexer.h"

static void assert_rewrites(char *(*rewrite)(const char *), const char *text, const char *expected)
{
    g_autofree char *found = rewrite(text);
    g_assert_cmpstr(found, ==, expected);
}

static void test_code_only(void)
{
    assert_rewrites(lexer_code_only, "a /* b\nc */ d // e\nf", "a     \n     d     \nf");
    assert_rewrites(lexer_code_only, "\"a\\\"//\" '\"' b", "\"     \" ' ' b");
    assert_rewrites(lexer_code_only, "1'000 + 2'000", "1'000 + 2'000");
    assert_rewrites(lexer_code_only, "R\"x()\"\n)x\" a", "R     \n  \" a");
    assert_rewrites(lexer_code_only, "// a \\ \nb\nc", "       \n \nc");
}

static void test_plain_spaces(void)
{
    assert_rewrites(lexer_plain_spaces, "a\u00a0b\u3000c\u200bd é", "a b cd é");
    assert_rewrites(lexer_plain_spaces, "\"\u00a0\"\u00a0R\"(\n\u00a0)\"",
                    "\"\u00a0\" R\"(\n\u00a0)\"");
    assert_rewrites(lexer_plain_spaces, "/* it's */\u00a0\xe9 \xc2", "/* it's */ \xe9 \xc2");
}

static void test_directives(void)
{
    static const char *const directives[] = {
        "#include <a>", "# include <a>",   "# include \"a\"", "#inclde <a.h>", "#define n 4",
        "# define N 4", "# define F(a) a", "#  ifdef DEBUG",  "# pragma once", "#endif"};
    static const char *const comments[] = {"#",
                                           "#@title",
                                           "#!ls",
                                           "## Part 1",
                                           "##include <a>",
                                           "#includes",
                                           "# include the tests",
                                           "# define the path",
                                           "# define A matrix",
                                           "# define Kernel",
                                           "# if it fails"};
    for (gsize i = 0; i < G_N_ELEMENTS(directives); i++)
        g_assert_true(lexer_is_directive(directives[i]));
    for (gsize i = 0; i < G_N_ELEMENTS(comments); i++)
        g_assert_false(lexer_is_directive(comments[i]));
}

static void assert_head(const char *text, const char *head, const char *rest)
{
    gsize length = 0;
    g_autofree char *found = lexer_head(text, &length);
    g_assert_cmpstr(found, ==, head);
    g_assert_cmpstr(text + length, ==, rest);
}

static void test_head(void)
{
    assert_head("int a;\n#include <b>\n", "", "int a;\n#include <b>\n");
    assert_head("/*\n#include <a>\n*/\n#include <b> // c\n#define N\n", "#include <b>\n",
                "#define N\n");
    assert_head("#if A\n#include <a>\n#endif\nb", "#if A\n#include <a>\n#endif\n", "b");
    assert_head("#if A\n#include <a>\nb\n#endif", "", "#if A\n#include <a>\nb\n#endif");
    assert_head("#define A \\ \n\n#include <a>\n", "#define A\n#include <a>\n", "");
    assert_head("#include __FILE__\n", "", "#include __FILE__\n");
}

static void test_open_count(void)
{
    g_assert_cmpint(lexer_open_count("f(\")\", a[{"), ==, 3);
    g_assert_cmpint(lexer_open_count("R\"(a"), ==, 1);
    g_assert_cmpint(lexer_open_count("R\""), ==, 1);
    g_assert_cmpint(lexer_open_count("} {"), <, 0);
    g_assert_cmpint(line_number_at("a\nb\nc", 3), ==, 2);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/lexer/code-only", test_code_only);
    g_test_add_func("/lexer/plain-spaces", test_plain_spaces);
    g_test_add_func("/lexer/directives", test_directives);
    g_test_add_func("/lexer/head", test_head);
    g_test_add_func("/lexer/open-count", test_open_count);
    return g_test_run();
}
