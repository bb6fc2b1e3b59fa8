#include "cell/cell.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "cell/lexer.h"

static void command_free(gpointer data)
{
    Command *command = data;
    g_free(command->line);
    flags_clear(&command->flags);
    g_strfreev(command->operands);
    g_free(command->body);
    g_free(command);
}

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

/* The next line, trimmed. A command goes on after a backslash. NULL at the end. */
static char *next_line(Lines *lines)
{
    if (*lines->rest == '\0')
        return NULL;
    GString *line = g_string_new(NULL);
    for (gboolean continued = TRUE; continued && *lines->rest != '\0'; lines->number++) {
        gsize length = strcspn(lines->rest, "\n");
        g_autofree char *typed = g_strndup(lines->rest, length);
        g_autofree char *part = lexer_plain_spaces(typed);
        lines->rest += length + 1;
        g_string_append(line, line->len == 0 ? g_strstrip(part) : g_strchomp(part));
        continued = is_command(line->str) && line->str[line->len - 1] == '\\';
        if (continued)
            line->str[line->len - 1] = ' ';
    }
    return g_string_free(line, FALSE);
}

static char *next_significant_line(Lines *lines)
{
    char *line = NULL;
    while ((line = next_line(lines)) != NULL && (*line == '\0' || g_str_has_prefix(line, "//") ||
                                                 (*line == '#' && !lexer_is_directive(line))))
        g_free(line);
    return line;
}

static gboolean parse_line(Command *command, GError **error)
{
    const Magic *magic = command->magic;
    if (text_matches(command->line, "\\A(#\\s*(include|define)\\b|(int|void|__global__) .*\\()"))
        return fail(error, ERROR_USAGE,
                    "There is code on the line of %s. Start it on the line below.", magic->name);
    g_autofree char *line = strchr(command->line, '"') == NULL
                                ? text_substitute(command->line, "“|”", "\"")
                                : g_strdup(command->line);
    g_auto(GStrv) words = words_split(line, error);
    g_autoptr(GPtrArray) operands = words_new();
    if (words == NULL || !flags_parse(&command->flags, words, magic->flags,
                                      *magic->operands != '\0' ? operands : NULL, error))
        return FALSE;
    command->operands = words_finish(g_steal_pointer(&operands));
    return TRUE;
}

static Command *add_command(GPtrArray *commands, const char *line, GError **error)
{
    gsize length = line[0] == '!' ? 1 : strcspn(line, " \t?");
    g_autofree char *name = g_strndup(line, length);
    const Magic *magic = magic_find(name, error);
    if (magic == NULL)
        return NULL;
    Command *command = g_new0(Command, 1);
    g_ptr_array_add(commands, command);
    command->magic = magic;
    command->line = g_strchug(g_strdup(line + length));
    if (line[0] == '%' && text_matches(command->line, "\\A\\?+\\z"))
        command->flags.values[FLAG_HELP] = g_strdup("true");
    else if (magic->flags != 0 && !parse_line(command, error))
        return NULL;
    return command;
}

static gboolean add_cell_magic(GPtrArray *commands, const char *line, Lines body, GError **error)
{
    Command *command = add_command(commands, line, error);
    if (command == NULL)
        return FALSE;
    command->body = g_strdup(body.rest);
    command->body_line = body.number;
    return TRUE;
}

static gboolean add_lines(GPtrArray *commands, Lines lines, GError **error)
{
    for (;;) {
        g_autofree char *line = next_significant_line(&lines);
        if (line == NULL)
            return TRUE;
        if (g_str_has_prefix(line, "%%"))
            return add_cell_magic(commands, line, lines, error);
        if (is_command(line) && add_command(commands, line, error) == NULL)
            return FALSE;
        if (!is_command(line) && line[0] != '#')
            return fail(error, ERROR_USAGE,
                        "Line %d is neither a !command nor a %%magic. Put CUDA code in a cell of "
                        "its own, or below %%%%cu.",
                        lines.number - 1);
    }
}

/* "# if this fails..." reads as a directive, but not in a cell that goes on with commands. */
static gboolean starts_with_command(Lines lines)
{
    for (;;) {
        g_autofree char *line = next_significant_line(&lines);
        if (line == NULL || !text_matches(line, "\\A#\\s"))
            return line != NULL && is_command(line);
    }
}

static gboolean add_bare_code(GPtrArray *commands, Lines lines, GError **error)
{
    Lines probe = lines;
    g_autofree char *first = next_significant_line(&probe);
    /* Colab's #@title and other notebook comments above the code are not C. */
    Lines start = first != NULL ? lines : probe;
    for (probe = start; first != NULL; start = probe) {
        g_autofree char *line = next_line(&probe);
        if (*line != '\0' && (*line != '#' || lexer_is_directive(line)))
            break;
    }
    return add_cell_magic(commands, "%%cu", start, error);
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
    g_autoptr(GPtrArray) commands = g_ptr_array_new_with_free_func(command_free);
    Lines lines = {text, first_line};
    if (!(starts_with_command(lines) ? add_lines : add_bare_code)(commands, lines, error))
        return NULL;
    return g_steal_pointer(&commands);
}
