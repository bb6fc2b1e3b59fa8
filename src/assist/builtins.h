/* The parts of the language that the toolkit's headers declare obscurely or do not describe. */
#pragma once

#include <glib.h>

typedef struct {
    const char *name;
    const char *signature; /* NULL when the headers have a good one */
    const char *help;
} Builtin;

/* Appends the built-ins and keywords that start with `prefix`. */
void builtins_complete(const char *prefix, GPtrArray *matches);
const Builtin *builtin_find(const char *name);
