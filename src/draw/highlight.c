#include "draw/highlight.h"

#include <string.h>

#include "base/text.h"
#include "draw/markup.h"

typedef struct {
    const char *css, *ansi;
} Style;

/* In the order of the groups in both patterns. */
static const Style styles[] = {
    {"color:#dd5f32;font-weight:bold", "\033[1;35m"}, /* memory access, or CUDA's own word */
    {"color:#3d8bd9;font-weight:bold", "\033[1;34m"}, /* opcode or keyword */
    {"color:#a76fd8", "\033[35m"},                    /* label or predicate */
    {"color:#1f9a85", "\033[32m"},                    /* register */
    {"color:#b5820f", "\033[33m"},                    /* number */
    {"color:#888888", ""},                            /* comment */
};

#define MEMORY_OPCODE                                                                              \
    "(?:(?:ld|st)(?!\\.param)|atom|red|cp|tex|(?:LD|ST|ATOM|RED)[GSL]?|LDGSTS|LDSM|TEX)\\b"

/* An opcode is a line's first word, or the one after its predicate. */
static const char assembly_pattern[] =
    "(?:\\A|(?<=[\\dT] ))(?:(" MEMORY_OPCODE "[\\w.:]*)|([A-Za-z][\\w.:]*))(?= |\\z)"
    "|(\\A@\\S+|\\A\\S+:\\z|\\$L\\w+|\\.L_\\w+)"
    "|(%[\\w.]+|\\b(?:U?[RP](?:\\d+|[ZT])|SR_[\\w.]+|B\\d+)\\b)"
    "|((?<![\\w.$])-?\\d[\\w.]*(?:[-+]\\d+)?)";

static const char source_pattern[] =
    "\\b(__\\w+|threadIdx|blockIdx|blockDim|gridDim|warpSize)\\b"
    "|\\b(auto|bool|break|case|char|const|constexpr|continue|do|double|else|extern|float|for|if|"
    "int|long|return|short|size_t|static|struct|switch|template|typename|unsigned|void|volatile|"
    "while)\\b"
    "|(\\A#\\s*\\w+)"
    "|(\"(?:\\\\.|[^\"\\\\])*+\")"
    "|(\\b\\d[\\w.]*)"
    "|(//.*|/\\*.*?\\*/)";

static void append_piece(GString *text, GString *html, const char *start, int length,
                         const Style *style)
{
    g_autofree char *piece = g_strndup(start, (gsize)length);
    if (text != NULL)
        g_string_append_printf(text, "%s%s%s", style != NULL ? style->ansi : "", piece,
                               style != NULL ? ANSI_RESET : "");
    if (style != NULL)
        g_string_append_printf(html, "<span style=\"%s\">", style->css);
    markup_text(html, piece);
    if (style != NULL)
        g_string_append(html, "</span>");
}

static void highlight(GString *text, GString *html, const char *line, const char *literal)
{
    int done = 0;
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(pattern(literal), line, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        int start = 0;
        int end = 0;
        g_match_info_fetch_pos(match, 0, &start, &end);
        append_piece(text, html, line + done, start - done, NULL);
        /* The match count is one more than the last group that matched, which selects the style. */
        append_piece(text, html, line + start, end - start,
                     &styles[g_match_info_get_match_count(match) - 2]);
        done = end;
    }
    append_piece(text, html, line + done, (int)strlen(line + done), NULL);
}

void highlight_assembly(GString *text, GString *html, const char *line)
{
    highlight(text, html, line, assembly_pattern);
}

void highlight_source(GString *html, const char *line)
{
    highlight(NULL, html, line, source_pattern);
}
