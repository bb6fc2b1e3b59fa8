#include "inspect/kernel_label.h"

#include <string.h>

#include "base/text.h"
#include "explain/symbols.h"

enum { MAX_LETTERS = 60 };

char *kernel_label(const char *symbol)
{
    g_autofree char *name = symbol_short(symbol);
    if (strlen(name) <= MAX_LETTERS)
        return g_steal_pointer(&name);
    g_autofree char *plain = text_substitute(name, "<.*", "<…>");
    return text_substitute(plain, "::.*::", "::");
}
