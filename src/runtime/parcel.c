#include "runtime/parcel.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/fetch.h"
#include "runtime/frames.h"

enum { LABEL_MAX_SIZE = 400, FETCH_MAX_GIB = 1 };

static bool is_sound(const Parcel *parcel)
{
    return parcel->problem[0] == '\0';
}

void parcel_open(Parcel *parcel, PictureKind kind, const char *function)
{
    *parcel = (Parcel){.header.kind = kind, .function = function};
    parcel->stream = open_memstream(&parcel->body, &parcel->size);
    parcel_require(parcel, parcel->stream != NULL, "out of memory");
}

bool parcel_require(Parcel *parcel, bool condition, const char *format, ...)
{
    if (!condition && is_sound(parcel)) {
        int used = snprintf(parcel->problem, sizeof parcel->problem, "%s: ", parcel->function);
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(parcel->problem + used, sizeof parcel->problem - used, format, arguments);
        va_end(arguments);
    }
    return is_sound(parcel);
}

void parcel_add(Parcel *parcel, const void *data, size_t size)
{
    if (is_sound(parcel) && size > 0)
        parcel_require(parcel, fwrite(data, 1, size, parcel->stream) == size, "out of memory");
}

void parcel_add_label(Parcel *parcel, const char *label)
{
    if (label != NULL)
        parcel_add(parcel, label, strnlen(label, LABEL_MAX_SIZE));
    parcel_add(parcel, "", 1);
}

void *parcel_fetch(Parcel *parcel, const char *argument, const void *source, size_t size)
{
    if (!parcel_require(parcel, size <= (size_t)FETCH_MAX_GIB << 30,
                        "`%s` would be %.3g GiB, and the limit is %d GiB", argument,
                        (double)size / (1 << 30), FETCH_MAX_GIB))
        return NULL;
    void *copy = malloc(size);
    const char *problem = copy != NULL ? fetch_memory(copy, source, size) : "out of memory";
    if (problem == NULL)
        return copy;
    parcel_require(parcel, false, "cannot read %zu bytes from `%s`: %s", size, argument, problem);
    free(copy);
    return NULL;
}

void parcel_send(Parcel *parcel, const char *name)
{
    if (parcel->stream != NULL)
        parcel_require(parcel, fclose(parcel->stream) == 0, "out of memory");
    FramePart parts[] = {{&parcel->header, sizeof parcel->header},
                         {name, strlen(name) + 1},
                         {parcel->body, parcel->size}};
    if (!is_sound(parcel)) {
        parcel->header.kind = PICTURE_PROBLEM;
        parts[2] = (FramePart){parcel->problem, strlen(parcel->problem) + 1};
    }
    frame_send(FRAME_DISPLAY, parts, sizeof parts / sizeof *parts);
    free(parcel->body);
}
