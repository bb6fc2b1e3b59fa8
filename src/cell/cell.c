#include "cell/cell.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "cell/lexer.h"

char *cell_normalise(const char *code)
{
    if (g_str_has_prefix(code, "\xef\xbb\xbf"))
        code += 3;
    g_autofree char *unix_lines = text_replace(code, "\r\n", "\n");
    gboolean ended = *code == '\0' || strchr("\r\n", code[strlen(code) - 1]) != NULL;
    return g_strdelimit(g_strconcat(unix_lines, ended ? "" : "\n", NULL), "\r", '\n');
}

typedef struct {
    const char *rest;
    int number; /* of the line at `rest` */
} Lines;

static gboolean is_command(const char *line)
{
    return line[0] == '%' || line[0] == '!';
}

static char *next_typed_line(Lines *lines)
{
    gsize length = strcspn(lines->rest, "\n");
    g_autofree char *typed = g_strndup(lines->rest, length);
    lines->rest += length + 1;
    lines->number++;
    return g_strchomp(lexer_plain_spaces(typed));
}

/* The next line, trimmed. A command or directive goes on after a backslash. NULL at the end. */
static char *next_line(Lines *lines)
{
    if (*lines->rest == '\0')
        return NULL;
    g_autofree char *first = g_strchug(next_typed_line(lines));
    GString *line = g_string_new(first);
    gboolean may_go_on = is_command(first) || lexer_is_directive(first);
    while (may_go_on && line->str[line->len - 1] == '\\' && *lines->rest != '\0') {
        g_autofree char *part = next_typed_line(lines);
        line->str[line->len - 1] = ' ';
        g_string_append(line, part);
    }
    return g_string_free(line, FALSE);
}

static gboolean is_comment(const char *line)
{
    return *line == '\0' || g_str_has_prefix(line, "//") ||
           (*line == '#' && !lexer_is_directive(line));
}

static gboolean is_comment_or_directive(const char *line)
{
    return *line == '#' || is_comment(line);
}

/*
 * Whether a line above the code can safely be dropped, like Colab's #@title. Anything that could be
 * a directive, even a misspelt one, is left for the compiler.
 */
static gboolean is_surely_comment(const char *line)
{
    return is_comment(line) && !g_str_has_suffix(line, "\\") &&
           !text_matches(line, "\\A#(\\w|\\s*(include\\s+[A-Z_]+\\b|"
                               "(define|undef|if|ifn?def|error|warning|line)\\b))");
}

/* Moves to the first line that is not `skipped`, and returns it. NULL at the end. */
static char *peek_past(Lines *lines, gboolean (*skipped)(const char *line))
{
    for (Lines probe = *lines;; *lines = probe) {
        g_autofree char *line = next_line(&probe);
        if (line == NULL || !skipped(line))
            return g_steal_pointer(&line);
    }
}

/* Below such a directive, a line that starts with ! or % may be text that the compiler skips. */
static gboolean opens_skipped_text(const char *line, const char *rest)
{
    if (lexer_is_directive(line) && lexer_open_count(line) > 0)
        return TRUE;
    return text_matches(
               line,
               "\\A#(if|\\s++(ifn?def\\s++\\w++\\z|if\\s*+(\\d|!|\\(|defined\\b|[A-Z_]{2})))") &&
           text_matches(rest, "^\\s*+#\\s*+endif\\b");
}

static gboolean starts_with_command(Lines lines)
{
    for (;;) {
        g_autofree char *line = next_line(&lines);
        if (line == NULL || !is_comment_or_directive(line))
            return line != NULL && is_command(line);
        if (*line == '#' && opens_skipped_text(line, lines.rest))
            return FALSE;
    }
}

/* A cell magic takes the rest of the lines as its body. */
static Command *add_command(GPtrArray *commands, const char *line, Lines *lines, GError **error)
{
    Command *command = command_parse(line, error);
    if (command == NULL)
        return NULL;
    g_ptr_array_add(commands, command);
    if (g_str_has_prefix(line, "%%") && command->magic->kind != MAGIC_TIME) {
        command->body = g_strdup(lines->rest);
        command->body_line = lines->number;
        lines->rest = "";
    }
    return command;
}

static gboolean add_bare_code(GPtrArray *commands, Lines lines, GError **error)
{
    Lines past_comments = lines;
    g_autofree char *first = peek_past(&past_comments, is_comment);
    g_free(peek_past(&lines, is_surely_comment));
    return add_command(commands, "%%cu", first != NULL ? &lines : &past_comments, error) != NULL;
}

/*
 * Parses magics and shell lines up to the end or to %%time, after which the rest is parsed as a new
 * cell.
 */
static gboolean add_commands(GPtrArray *commands, Lines *lines, GError **error)
{
    for (;;) {
        g_free(peek_past(lines, is_comment));
        int number = lines->number;
        g_autofree char *line = next_line(lines);
        if (line == NULL)
            return TRUE;
        if (!is_command(line))
            return fail(error, ERROR_USAGE,
                        "Line %d is neither a !command nor a %%magic. Put CUDA code in a cell of "
                        "its own, or below %%%%cu.",
                        number);
        const Command *command = add_command(commands, line, lines, error);
        if (command == NULL || command->magic->kind == MAGIC_TIME)
            return command != NULL;
    }
}

static gboolean add_cell(GPtrArray *commands, Lines lines, GError **error)
{
    for (int timers = 0; timers < 2; timers++) {
        if (!starts_with_command(lines))
            return add_bare_code(commands, lines, error);
        if (!add_commands(commands, &lines, error))
            return FALSE;
        const Command *last = commands->pdata[commands->len - 1];
        if (last->magic->kind != MAGIC_TIME)
            return TRUE;
    }
    return fail(error, ERROR_USAGE, "A cell can have only one %%%%time.");
}

GPtrArray *cell_parse(const char *code, int first_line, GError **error)
{
    if (strlen(code) > CELL_MAX_SIZE) {
        fail(error, ERROR_LIMIT,
             "The cell holds %zu bytes, and the limit is 4 MiB. Keep large data in a file.",
             strlen(code));
        return NULL;
    }
    g_autofree char *text = cell_normalise(code);
    g_autoptr(GPtrArray) commands = g_ptr_array_new_with_free_func((GDestroyNotify)command_free);
    return add_cell(commands, (Lines){text, first_line}, error) ? g_steal_pointer(&commands) : NULL;
}
