/* Links objects into a program: a shared object that a warm process can load, or an executable. */
#pragma once

#include "compile/steps/object.h"
#include "compile/tools/step.h"
#include "toolchain/plan.h"

#define RUNTIME_LIBRARY "libcucell-runtime.so"

/* Links `objects`, which are in `folder`, to PROGRAM there. `*is_loadable` says whether to try for
 * a shared object, and then whether it is one. */
gboolean link_program(const Job *job, const Folder *folder, const Plan *plan, char *const *objects,
                      const Traits *traits, gboolean *is_loadable, Outcome *outcome);

/* The linker's arguments that bring in cucell's runtime and the shared CUDA runtime, whose calls it
 * watches. */
GStrv link_runtime_arguments(const Plan *plan);

/* Whether the user's flags name objects or libraries, which may hold main. */
gboolean link_has_other_inputs(const Plan *plan);

/* The shared libraries of the toolkit and of C++ that a link used, which take long to load. */
GStrv link_slow_libraries(const Dependencies *dependencies);
