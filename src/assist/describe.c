#include "assist/describe.h"

#include <string.h>

#include "base/rewrite.h"
#include "base/text.h"
#include "cell/lexer.h"

enum { MAX_SIGNATURE = 16384, MAX_BODY_LINES = 24, MAX_COMMENT = 32768 };

char *describe_signature(const char *text, gsize start, gsize end)
{
    static const char *const rules[][2] = {
        {"^[ \\t]*#[ \\t]*(?:if|el|endif).*", ""},
        {"\\b(?:extern|static|inline|__(?:force)?inline__|CU[A-Z]+API|CURANDAPI|__cudart_builtin__|"
         "__device_builtin__|__[A-Z][A-Z0-9_]+(?:\\([^()]*\\))?)\\s+",
         ""},
        {"\\b__dv\\(([^()]*)\\)", "= \\1"},
        {"[ \\t\\r]+", " "},
        {"\\s*\\n\\s*", "\n    "},
        {"\\n +([{}])", "\n\\1"},
    };
    static const char *const joining[][2] = {{"\\s+", " "}, {"(?<=\\() | (?=[),])", ""}};
    g_autofree char *source = g_strndup(text + start, MIN(end - start, MAX_SIGNATURE));
    char *signature = text_substitute_all(lexer_code_only(source), rules, G_N_ELEMENTS(rules));
    if (strchr(signature, '{') == NULL)
        signature = text_substitute_all(signature, joining, G_N_ELEMENTS(joining));
    char *cut = signature;
    for (int line = 0; cut != NULL && line < MAX_BODY_LINES; line++)
        cut = strchr(cut + (*cut != '\0'), '\n');
    if (cut != NULL && strlen(cut) > strlen("\n    ..."))
        g_strlcpy(cut, "\n    ...", strlen(cut));
    return g_strstrip(signature);
}

static const char *line_start(const char *text, const char *at)
{
    while (at > text && at[-1] != '\n')
        at--;
    return at;
}

static char *comment_beside(const char *text, gsize start, gsize end)
{
    /* Search from `start`: the range of a macro or a last enumerator includes its comment. */
    if (memchr(text + start, '{', end - start) != NULL)
        return NULL;
    gsize length = MIN(strnlen(text + start, MAX_COMMENT), end - start + 1024);
    g_autofree char *rest = g_strndup(text + start, length);
    g_auto(GStrv) match = text_match(rest, "\\A[^\\n]*?(/\\*\\*<(?s:.*?)\\*/|//.*)");
    return match != NULL ? g_strdup(match[1]) : NULL;
}

/* Steps over #if lines, which CUDA puts between a comment and its function. */
static char *comment_above(const char *text, gsize start)
{
    const char *end = line_start(text, text + start), *first = end;
    while (first > text) {
        const char *line = line_start(text, first - 1);
        g_autofree char *content = g_strstrip(g_strndup(line, first - line));
        if (g_str_has_prefix(content, "//")) {
            first = line;
        } else if (first == end && g_str_has_prefix(content, "#if")) {
            first = end = line;
        } else {
            const char *opener = first == end && g_str_has_suffix(content, "*/")
                                     ? g_strrstr_len(text, first - text, "/*")
                                     : NULL;
            /* A comment that follows code on its line describes that code, so skip it. */
            if (opener != NULL &&
                line_start(text, opener) + strspn(line_start(text, opener), " \t") == opener)
                first = opener;
            break;
        }
    }
    return g_strndup(first, MIN(end - first, MAX_COMMENT));
}

static char *without_markup(char *comment)
{
    static const char *const rules[][2] = {
        {"\\s*\\*+/\\s*\\z|[ \\t\\r]+$", ""},
        {"^[ \\t]*(?:/\\*+<?|//+<?|\\*+) ?", ""},
        {"^[ \\t]*\\\\(?:sa|see)\\b.*(?:\\n.+)*", ""},
        {"^[ \\t]*\\\\(?:ingroup|note_\\w+|notefnerr|internal)\\b.*\\n?", ""},
        /* Lines are joined into paragraphs, apart from lists, commands and indented code. */
        {"(?<=[^\\n])\\n(?=[^\\n])(?![ \\t]*(?:[-*] |\\\\(?:param|return|brief|note|code|endcode|"
         "deprecated|details)))(?! {4}) *",
         " "},
        {"\\\\param(?:\\[[^]]*\\])?\\s+(\\w+)\\s*-?\\s*", "  \\1: "},
        {"\\\\returns?\\s+(?:Returns\\s+)?", "Returns "},
        {"\\\\note\\b\\s*", "Note: "},
        {"\\\\deprecated\\b\\s*", "Deprecated. "},
        {"\\\\(?:brief|details|p|c|e|b|ref|code|endcode|n)\\b ?|\\\\cuda_math_formula ?| "
         "?\\\\end_cuda_math_formula",
         ""},
        {"\\\\pm ?", "±"},
        {"\\\\infty\\b", "∞"},
        {"\\\\times\\b", "×"},
        {"\\\\pi\\b", "π"},
        {"\\\\sqrt\\{([^{}]*)\\}", "sqrt(\\1)"},
        {"\\\\frac\\{([^{}]*)\\}\\{([^{}]*)\\}", "(\\1)/(\\2)"},
        {"(?<!\\w)::", ""},
        {"(?<=\\S) {2,}", " "},
        {"\\n{3,}", "\n\n"},
    };
    return g_strstrip(text_substitute_all(comment, rules, G_N_ELEMENTS(rules)));
}

/* CUDA lists parameters after pages of detail. A tooltip needs them under the first paragraph. */
static char *with_parameters_first(const char *comment)
{
    g_auto(GStrv) paragraphs = g_strsplit(comment, "\n\n", -1);
    g_autoptr(GPtrArray) ordered = words_new();
    for (int pass = 0; pass < 2; pass++)
        for (int i = 0; paragraphs[i] != NULL; i++)
            if ((i == 0 || text_matches(paragraphs[i], "\\A  \\w+: ")) == (pass == 0))
                words_add(ordered, paragraphs[i]);
    return g_strjoinv("\n\n", words_argv(ordered));
}

char *describe_comment(const char *text, gsize start, gsize end)
{
    char *comment = comment_beside(text, start, end);
    g_autofree char *plain = without_markup(comment != NULL ? comment : comment_above(text, start));
    return with_parameters_first(plain);
}
