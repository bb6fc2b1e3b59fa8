/* What a LineProfile holds, for the code that presents it. */
#pragma once

#include "explain/places.h"
#include "wire/simulator.h"

typedef struct {
    Place place; /* no place for code that only a library wrote; the file is the profile's */
    Counts counts;
} CountedLine;

/* All the launches of one kernel with one shape. */
typedef struct {
    char *symbol;
    guint32 grid[3], block[3];
    guint64 launches;
    Counts total;
    GArray *lines; /* of CountedLine, in the order of the source */
} CountedKernel;

struct LineProfile {
    const Places *places;
    GHashTable *files;  /* a name as PTX has it -> the file's; NULL for a library's */
    GPtrArray *kernels; /* in the order of their first launch */
    guint64 unlisted_launches;
};
