#include "compile/steps/host_text.h"

#include <string.h>

#include "base/text.h"

static const char *line_end(const char *line)
{
    const char *end = strchrnul(line, '\n');
    return end + (*end == '\n');
}

/* The start of the first line marker that names the user's own file. */
static const char *find_body(const char *whole, const char *name)
{
    g_autofree char *marker = g_strdup_printf(" \"%s\"\n", name);
    for (const char *found = whole; (found = strstr(found, marker)) != NULL; found++) {
        const char *line = found;
        while (line > whole && line[-1] != '\n')
            line--;
        if (line[0] == '#' && line[1] == ' ')
            return line;
    }
    return NULL;
}

/* A precompiled header forgets pragmas. Those that set warnings are repeated after it, and any
 * other whose effect outlasts the headers rules it out. Returns NULL then. */
static GString *lasting_pragmas(const char *prefix, const char *end)
{
    g_autoptr(GString) kept = g_string_new(NULL);
    int depth = 0;
    int open = 0;
    for (const char *at = prefix; (at = memmem(at, (gsize)(end - at), "\n#pragma ", 9)) != NULL;) {
        const char *pragma = at + 9;
        at = strchrnul(pragma, '\n');
        gboolean pushes = memmem(pragma, (gsize)(at - pragma), "push", 4) != NULL;
        gboolean pops = memmem(pragma, (gsize)(at - pragma), " pop", 4) != NULL;
        if (g_str_has_prefix(pragma, "GCC diagnostic")) {
            depth += g_str_has_prefix(pragma, "GCC diagnostic push") -
                     g_str_has_prefix(pragma, "GCC diagnostic pop");
            if (depth <= 0 && !pops)
                g_string_append_printf(kept, "#pragma %.*s\n", (int)(at - pragma), pragma);
        } else if (g_str_has_prefix(pragma, "GCC ") && (pushes || pops)) {
            open += pushes - pops;
        } else if (g_str_has_prefix(pragma, "pack") ||
                   g_str_has_prefix(pragma, "scalar_storage_order") ||
                   (open == 0 && (g_str_has_prefix(pragma, "GCC optimize") ||
                                  g_str_has_prefix(pragma, "GCC target")))) {
            return NULL;
        }
    }
    return open == 0 ? g_steal_pointer(&kept) : NULL;
}

/* cudafe++ keeps each kernel's body between "#if 0" and "#endif". Only its length matters. */
static void hash_without_kernels(Hash *key, const char *at)
{
    const char *start = NULL;
    const char *end = NULL;
    gboolean has_raw_string = strstr(at, "R\"") != NULL;
    while (!has_raw_string && (start = strstr(at, "\n#if 0\n")) != NULL &&
           (end = strstr(start, "\n#endif\n")) != NULL) {
        gsize lines = 0;
        for (const char *line = start; line < end; line = line_end(line))
            lines++;
        hash_add(key, at, (gsize)(start - at));
        hash_add(key, &lines, sizeof lines);
        at = end;
    }
    hash_add_text(key, at);
}

void host_text_init(HostText *text, GBytes *bytes, const char *name)
{
    const char *whole = g_bytes_get_data(bytes, NULL);
    const char *body = find_body(whole, name);
    *text = (HostText){g_bytes_ref(bytes), whole, NULL, NULL, {0}};
    gsize size = body != NULL ? (gsize)(body - whole) : 0;
    text->pragmas = size > 0 ? lasting_pragmas(whole, body) : NULL;
    if (text->pragmas != NULL)
        text->prefix = g_bytes_new_from_bytes(bytes, 0, size);
    hash_add(&text->key, whole, size);
    hash_without_kernels(&text->key, whole + size);
}

void host_text_clear(HostText *text)
{
    g_clear_pointer(&text->bytes, g_bytes_unref);
    g_clear_pointer(&text->prefix, g_bytes_unref);
    if (text->pragmas != NULL)
        g_string_free(text->pragmas, TRUE);
}

char *host_text_after_prefix(const HostText *text)
{
    return g_strconcat(text->pragmas->str, text->whole + g_bytes_get_size(text->prefix), NULL);
}

char *stub_without_lines(const char *stub)
{
    return text_substitute(stub, "^# \\d+( \".*)?\n", "");
}

gboolean stub_looks_whole(const char *stub)
{
    return g_str_has_suffix(stub, " diagnostic pop\n") &&
           strstr(stub, "__cudaRegisterBinary") != NULL;
}
