/* What a program was built from. With it, an unchanged cell needs neither the plan nor the cache.
 */
#pragma once

#include "build/build.h"
#include "build/step.h"

struct Origin {
    Hash key;
    Dependencies *dependencies;
    Workshop *workshop;
};

/* Takes the outcome's dependencies. NULL when they cannot vouch for the program. */
Origin *origin_new(const BuildRequest *request, Workshop *workshop, Outcome *outcome);
void origin_free(Origin *origin);
/* Whether building `request` now would give the same program. */
gboolean origin_holds(const Origin *origin, const BuildRequest *request);
