#include "compile/tools/failure.h"

#include "base/text.h"

/* Compilers indent the source lines that they quote, so the user's own words never match. */
#define MESSAGE(pattern) "(?i)^(?=\\S).*(" pattern ")"

/* The first row that matches decides. */
static const struct {
    Failure failure;
    const char *pattern;
} rules[] = {
    {FAILURE_OF_TOOL, MESSAGE("internal (compiler )?error|killed signal|out of memory|"
                              "error(: when| while)? (writing|closing)|no space left|"
                              "resource temporarily unavailable|too many open files")},
    {FAILURE_OF_SHORTCUT,
     MESSAGE("\\.err encountered|/(specfun|basic_string)\\.h[(:][\\d:)]+ error|"
             "undefined reference to .{1,3}__cudaRegisterLinkedBinary|"
             "(dynamic|unsupported) reloc|relocation R_|recompile with -fPIC")},
    /* A library that is not found also leaves its symbols undefined. */
    {FAILURE_REFUSED, MESSAGE("cannot find -l")},
    {FAILURE_OF_SYMBOLS, MESSAGE("undefined (reference|symbol)|multiple definition")},
    {FAILURE_AT_LINE, MESSAGE("[(:]\\d+\\)?: (fatal |catastrophic )?error")},
    {FAILURE_REFUSED, MESSAGE("\\b(error|fatal)\\b")},
};

Failure failure_classify(const char *log)
{
    for (gsize i = 0; i < G_N_ELEMENTS(rules); i++)
        if (text_matches(log, rules[i].pattern))
            return rules[i].failure;
    return FAILURE_UNEXPLAINED;
}
