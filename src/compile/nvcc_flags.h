#pragma once

#include "compile/build.h"

/* The user's flags and the architecture's, without repairs. Adds to the build's notes. */
GStrv nvcc_flags_choose(const BuildRequest *request, Build *build);
