#include "assist/declarations.h"

#include <string.h>

enum { MAX_DEPTH = 6, MAX_NAME = 200 };

typedef struct {
    const char *start;
    int length;
} Word;

typedef struct {
    const char *code;
    DeclarationFound found;
    gpointer data;
    const char *end;
    Word owner; /* the struct whose body is being scanned */
    gboolean is_enum;
    int depth;
} Scope;

typedef struct {
    const char *start;
    Word name; /* the last word so far */
    int words;
    gboolean is_struct, is_enum, is_wrapper;
    gboolean is_named; /* the name is final; a size, value or base class follows */
} Statement;

static void scan_scope(const Scope *scope, const char *at);

static Word word_at(const char *at)
{
    Word word = {at, 0};
    while (is_name_letter(at[word.length]))
        word.length++;
    return word;
}

static gboolean word_is(Word word, const char *text)
{
    return *word.start == *text && strncmp(word.start, text, word.length) == 0 &&
           text[word.length] == '\0';
}

static const char *skip_spaces(const char *at)
{
    return at + strspn(at, " \t\r\n");
}

static const char *skip_brackets(const Scope *scope, const char *at, char closer)
{
    char opener = *at;
    for (int depth = 0; at < scope->end; at++) {
        depth += (*at == opener) - (*at == closer);
        if (depth == 0)
            return at + 1;
    }
    return scope->end;
}

static void report(const Scope *scope, Word name, const char *start, const char *end)
{
    char text[2 * MAX_NAME + 2];
    int used = scope->owner.length > 0 ? scope->owner.length + 1 : 0;
    if (name.length == 0 || name.length > MAX_NAME || used > MAX_NAME ||
        g_ascii_isdigit(*name.start))
        return;
    if (used > 0)
        *(char *)mempcpy(text, scope->owner.start, scope->owner.length) = '.';
    *(char *)mempcpy(text + used, name.start, name.length) = '\0';
    scope->found(text, start - scope->code, end - scope->code, scope->data);
}

static const char *scan_directive(const Scope *scope, const char *at)
{
    const char *end = strchrnul(at, '\n');
    while (*end != '\0' && end[-1] == '\\')
        end = strchrnul(end + 1, '\n');
    Word keyword = word_at(at + 1 + strspn(at + 1, " \t"));
    const char *rest = keyword.start + keyword.length;
    if (word_is(keyword, "define") && scope->owner.length == 0)
        report(scope, word_at(rest + strspn(rest, " \t")), at, end);
    return end;
}

/* A word whose parentheses are not a function's parameters. */
static gboolean is_attribute(Word word)
{
    return word_is(word, "alignas") || word_is(word, "decltype") || word_is(word, "__declspec") ||
           (word.length > 4 && strncmp(word.start, "__", 2) == 0 &&
            (strncmp(word.start + word.length - 2, "__", 2) == 0 ||
             g_ascii_isupper(word.start[2])));
}

/*
 * The declaration is taken to end at the end of its line, since CUDA's macros hide some semicolons.
 */
static const char *scan_function(const Scope *scope, const Statement *statement, const char *at)
{
    const char *end = skip_brackets(scope, at, ')');
    if (statement->words > 1 && at[1] != '*')
        report(scope, statement->name, statement->start, end);
    return end + strcspn(end, ";{\n");
}

static const char *scan_body(const Scope *scope, Statement *statement, const char *at)
{
    const char *end = skip_brackets(scope, at, '}');
    if (!(statement->is_struct || statement->is_enum) || scope->depth == MAX_DEPTH)
        return end;
    report(scope, statement->name, statement->start, end);
    Word type = statement->name.length > 0 ? statement->name : word_at(skip_spaces(end));
    Scope body = {scope->code,
                  scope->found,
                  scope->data,
                  end,
                  .is_enum = statement->is_enum,
                  .depth = scope->depth + 1};
    if (!statement->is_enum)
        body.owner = type.length > 0 ? type : scope->owner;
    scan_scope(&body, at + 1);
    statement->name.length = 0;
    statement->is_named = FALSE;
    return end;
}

static const char *scan_word(const Scope *scope, Statement *statement, const char *at)
{
    Word word = word_at(at);
    const char *next = skip_spaces(at + word.length);
    if (*next == '(' && is_attribute(word))
        return skip_brackets(scope, next, ')');
    if (*next == '<' && word_is(word, "template"))
        return skip_brackets(scope, next, '>');
    if (statement->is_named)
        return next;
    gboolean is_enum = word_is(word, "enum");
    gboolean is_struct =
        word_is(word, "struct") || word_is(word, "class") || word_is(word, "union");
    statement->is_enum |= is_enum;
    statement->is_struct |= is_struct;
    statement->is_wrapper |=
        word_is(word, "namespace") || (word_is(word, "extern") && *next == '"');
    statement->name = is_enum || is_struct ? (Word){at, 0} : word;
    statement->words++;
    return next;
}

static const char *scan_statement(const Scope *scope, const char *at)
{
    Statement statement = {.start = at};
    while (at < scope->end) {
        char letter = *at;
        if (is_name_letter(letter)) {
            at = scan_word(scope, &statement, at);
        } else if (letter == '#') {
            at = scan_directive(scope, at);
        } else if (letter == '(') {
            if (!statement.is_named)
                return scan_function(scope, &statement, at);
            at = skip_brackets(scope, at, ')');
        } else if (letter == '{') {
            if (statement.is_wrapper && !statement.is_struct)
                return at + 1;
            at = scan_body(scope, &statement, at);
            if (statement.words == 0)
                return at;
        } else if (letter == ';' || letter == ',' || letter == '}') {
            if (statement.words > 1 || scope->is_enum)
                report(scope, statement.name, statement.start, at);
            if (letter != ',' || scope->is_enum)
                return at + 1;
            statement.is_named = FALSE;
            at++;
        } else if (letter == ':' && at[1] == ':') {
            at += 2;
        } else if (letter == ':' && statement.words == 1) {
            return at + 1; /* public: */
        } else {
            statement.is_named |= letter == '=' || letter == '[' || letter == ':';
            at++;
        }
    }
    return at;
}

static void scan_scope(const Scope *scope, const char *at)
{
    while ((at = skip_spaces(at)) < scope->end)
        at = *at == '#' ? scan_directive(scope, at) : scan_statement(scope, at);
}

void declarations_scan(const char *code, DeclarationFound found, gpointer data)
{
    scan_scope(&(Scope){code, found, data, .end = code + strlen(code)}, code);
}
