/* Turns a unit's host assembly into its object, and starts on it while it is being written. */
#pragma once

#include "compile/tools/step.h"

/* What the assembly includes: the fatbin, or a blank for it. */
#define EMBEDDED "embedded"

typedef struct Assembler Assembler;

/* `folder` has the assembly, or a link to where it is still growing. `argv` is borrowed. */
Assembler *assembler_new(const Job *job, const Folder *folder, char *const *argv,
                         gboolean is_growing);
void assembler_free(Assembler *assembler);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Assembler, assembler_free)

/* Call when the assembly is whole. */
gboolean assembler_finish(Assembler *assembler, Outcome *outcome);
