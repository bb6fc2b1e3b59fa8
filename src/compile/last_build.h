/* The latest program that was built, kept so that an unchanged cell needs neither nvcc's plan nor
 * the cache. Safe on any thread. */
#pragma once

#include "compile/build.h"

/* All zeros is empty. */
typedef struct {
    GMutex lock;
    Build build;
} LastBuild;

/* A hash of all that a build is given. */
Hash build_request_key(const BuildRequest *request);

/* Exchanges `build` with the one that is kept. Either may be all zeros. */
void last_build_swap(LastBuild *last, Build *build);
/* Whether building `request` now would give the same program as `build`. */
gboolean build_is_current(const Build *build, const BuildRequest *request);
