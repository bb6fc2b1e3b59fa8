#include "cell/command.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "cell/lexer.h"

#define NAME_LETTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_"

void command_free(Command *command)
{
    g_free(command->line);
    flags_clear(&command->flags);
    g_strfreev(command->operands);
    g_free(command->body);
    g_free(command);
}

/* The shell quote that is open after `letter`, given the one that was open before it. */
static char quote_after(char open, char letter)
{
    if (open == letter)
        return '\0';
    if (open == '\0' && (letter == '"' || letter == '\''))
        return letter;
    return open;
}

/* The # comment that word splitting drops, or "". */
static const char *trailing_comment(const char *line)
{
    const char *at = line;
    for (char quote = '\0'; *at != '\0'; quote = quote_after(quote, *at++))
        if (*at == '#' && quote == '\0' && (at == line || g_ascii_isspace(at[-1])))
            break;
    return at;
}

static gboolean holds_code(const char *line)
{
    return lexer_is_directive(trailing_comment(line)) ||
           text_matches(line, "\\A(int|void|__global__) .*\\(");
}

/*
 * Replaces the curly quotes of text pasted from a word processor, unless the line also has straight
 * ones.
 */
static char *with_straight_quotes(const char *line)
{
    return strchr(line, '"') == NULL ? text_substitute(line, "“|”", "\"") : g_strdup(line);
}

static gboolean read_flags(Command *command, GError **error)
{
    const Magic *magic = command->magic;
    if (magic->flags == 0)
        return TRUE;
    if (holds_code(command->line))
        return fail(error, ERROR_USAGE,
                    "There is code on the line of %s. Start it on the line below.", magic->name);
    g_auto(GStrv) words = words_split(command->line, error);
    g_autoptr(GPtrArray) operands = words_new();
    if (words == NULL || !flags_parse(&command->flags, words, magic->flags,
                                      *magic->operands != '\0' ? operands : NULL, error))
        return FALSE;
    command->operands = words_finish(g_steal_pointer(&operands));
    return TRUE;
}

static gboolean goes_to_shell(const Magic *magic)
{
    return magic->kind == MAGIC_SHELL_LINE || magic->kind == MAGIC_PIP;
}

static gboolean asks_for_help(const Command *command)
{
    if (command->magic->kind != MAGIC_SHELL_LINE && text_matches(command->line, "\\A\\?+\\z"))
        return TRUE;
    return !goes_to_shell(command->magic) && words_contain(WORDS("--help", "-h"), command->line);
}

Command *command_parse(const char *line, GError **error)
{
    gsize length = line[0] == '!' ? 1 : strcspn(line, " \t?");
    g_autofree char *name = g_strndup(line, length);
    const Magic *magic = magic_find(name, error);
    if (magic == NULL)
        return NULL;
    g_autoptr(Command) command = g_new0(Command, 1);
    command->magic = magic;
    command->line = g_strstrip(magic->flags != 0 ? with_straight_quotes(line + length)
                                                 : g_strdup(line + length));
    if (asks_for_help(command))
        command->flags.values[FLAG_HELP] = g_strdup("true");
    else if (!goes_to_shell(magic) && strchr(command->line, '$') != NULL)
        command->is_unread = TRUE;
    else if (!read_flags(command, error))
        return NULL;
    return g_steal_pointer(&command);
}

/* The name in the $NAME or ${NAME} at `*at`, which moves past it. NULL when there is none. */
static char *take_variable(const char **at)
{
    if (**at != '$')
        return NULL;
    gboolean is_braced = (*at)[1] == '{';
    const char *name = *at + 1 + is_braced;
    gsize length = g_ascii_isdigit(*name) ? 0 : strspn(name, NAME_LETTERS);
    if (length == 0 || (is_braced && name[length] != '}'))
        return NULL;
    *at = name + length + is_braced;
    return g_strndup(name, length);
}

static void append_as_one_word(GString *line, const char *value, char open_quote)
{
    g_autofree char *quoted = g_shell_quote(value);
    const char *gap = open_quote != '\0' ? "\"" : "";
    g_string_append_printf(line, "%s%s%s", gap, quoted, gap);
}

/* Copies one letter or escape, and returns what follows it. As in IPython, $$ stands for $. */
static const char *copy_text(GString *line, const char *at, char *quote)
{
    gboolean has_escapes = *quote != '\'';
    if (has_escapes && at[0] == '\\' && at[1] != '\0')
        g_string_append_c(line, *at++);
    else if (has_escapes && at[0] == '$' && at[1] == '$')
        at++;
    else
        *quote = quote_after(*quote, *at);
    g_string_append_c(line, *at);
    return at + 1;
}

static char *expand(const char *typed, char *const *env, gboolean is_words, GError **error)
{
    g_autoptr(GString) line = g_string_new(NULL);
    const char *end = is_words ? trailing_comment(typed) : typed + strlen(typed);
    const char *at = typed;
    for (char quote = '\0'; at < end && line->len <= CELL_MAX_SIZE;) {
        g_autofree char *name = quote != '\'' ? take_variable(&at) : NULL;
        const char *value = name != NULL ? g_environ_getenv((char **)env, name) : NULL;
        if (name == NULL) {
            at = copy_text(line, at, &quote);
        } else if (value == NULL) {
            fail(error, ERROR_USAGE,
                 "The environment has no variable %s. Set it with %%env %s=VALUE, or write $$ for "
                 "a plain $.",
                 name, name);
            return NULL;
        } else if (is_words) {
            append_as_one_word(line, value, quote);
        } else {
            g_string_append(line, value);
        }
    }
    if (line->len <= CELL_MAX_SIZE)
        return g_strconcat(line->str, at, NULL);
    fail(error, ERROR_LIMIT, "With its variables filled in, the line is longer than 4 MiB.");
    return NULL;
}

gboolean command_expand(Command *command, char *const *env, GError **error)
{
    if (!command->is_unread)
        return TRUE;
    command->is_unread = FALSE;
    if (env != NULL) {
        g_autofree char *typed = g_steal_pointer(&command->line);
        command->line = expand(typed, env, command->magic->flags != 0, error);
    }
    return command->line != NULL && read_flags(command, error);
}
