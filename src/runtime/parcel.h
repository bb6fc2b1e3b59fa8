/* One display on its way to the engine. After its first problem a parcel ignores what is added,
 * and the problem is sent in its place. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "runtime/display_wire.h"

typedef struct {
    PictureHeader header;
    const char *function; /* named in messages */
    char problem[512];
    FILE *stream;
    char *body;
    size_t size;
} Parcel;

void parcel_open(Parcel *parcel, PictureKind kind, const char *function);
/* Notes the problem unless `condition` holds. True while the parcel has no problem. */
bool parcel_require(Parcel *parcel, bool condition, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

void parcel_add(Parcel *parcel, const void *data, size_t size);
/* NULL counts as empty, and a long label is cut. */
void parcel_add_label(Parcel *parcel, const char *label);
/* A copy of host or device memory for the caller to free, or NULL when the parcel has a problem. */
void *parcel_fetch(Parcel *parcel, const char *argument, const void *source, size_t size);

/* Sends it under `name`, which may be empty, and releases it. */
void parcel_send(Parcel *parcel, const char *name);
