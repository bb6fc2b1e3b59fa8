/* Cutting up the host C++ that NVIDIA's tools write. No I/O. */
#pragma once

#include "base/hash.h"

typedef struct {
    GBytes *bytes;
    const char *whole;
    GBytes *prefix; /* what came from the headers; NULL when it cannot be precompiled */
    GString *pragmas;
    Hash key; /* a hash that leaves out the bodies of kernels, which the host compiler skips */
} HostText;

/* `bytes` is cudafe++'s output, followed by a NUL. `name` is that of the source. */
void host_text_init(HostText *text, GBytes *bytes, const char *name);
void host_text_clear(HostText *text);
/* Whether every attribute in `prefix` is known to keep its meaning in a precompiled header. */
gboolean host_text_survives_precompiling(GBytes *prefix);
/* What is left to compile when the prefix is precompiled. */
char *host_text_after_prefix(const HostText *text);

/* Without line markers, cicc's stub stays the same when an edit only moves a kernel. */
char *stub_without_lines(const char *stub);
gboolean stub_looks_whole(const char *stub);
