#include "explain/symbols.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

/* From the C++ ABI, which has no C header. */
char *__cxa_demangle(const char *mangled, char *buffer, size_t *length, int *status);

char *symbol_readable(const char *mangled)
{
    /* Require the _Z prefix, or a C function named "f" would be demangled as the type float. */
    char *demangled =
        g_str_has_prefix(mangled, "_Z") ? __cxa_demangle(mangled, NULL, NULL, NULL) : NULL;
    char *readable = g_utf8_make_valid(demangled != NULL ? demangled : mangled, -1);
    free(demangled);
    return readable;
}

/* Template arguments can hold parentheses too, so the list is matched from the end. */
static void cut_parameters(char *name)
{
    if (!g_str_has_suffix(name, ")"))
        return;
    int depth = 0;
    for (char *letter = name + strlen(name) - 1; letter > name; letter--) {
        depth += (*letter == ')') - (*letter == '(');
        if (depth == 0) {
            *letter = '\0';
            return;
        }
    }
}

char *symbol_short(const char *mangled)
{
    g_autofree char *name = symbol_readable(mangled);
    cut_parameters(name);
    return text_substitute(name, "\\Avoid |\\(anonymous namespace\\)::", "");
}

char *symbol_label(const char *mangled)
{
    enum { MAX_LETTERS = 60 };
    g_autofree char *name = symbol_short(mangled);
    if (strlen(name) <= MAX_LETTERS)
        return g_steal_pointer(&name);
    g_autofree char *plain = text_substitute(name, "<.*", "<…>");
    return text_substitute(plain, "::.*::", "::");
}
