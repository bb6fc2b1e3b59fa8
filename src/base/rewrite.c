#include "base/rewrite.h"

#include "base/text.h"

char *text_substitute_all(char *text, const char *const rules[][2], gsize count)
{
    for (gsize i = 0; i < count; i++) {
        g_autofree char *before = text;
        text = text_substitute(before, rules[i][0], rules[i][1]);
    }
    return text;
}
