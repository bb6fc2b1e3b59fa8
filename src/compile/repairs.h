/* Flags that programs often lack. One is added only after nvcc's tools have refused the program for
 * want of it. No I/O. */
#pragma once

#include <glib.h>

/* One bit for each row of the table in repairs.c. */
typedef guint32 Repairs;

/* Those that would answer the errors in the log of a failed build. */
Repairs repairs_from_log(const char *log, char *const *flags);

void repairs_apply(Repairs repairs, GPtrArray *flags);
/* One line for each, which says how to do it by hand. */
void repairs_describe(Repairs repairs, GPtrArray *notes);
/* Names a flag that a program which builds may still want. `sources` holds Source, and
 * `host_flags` is the host compiler's command. */
void repairs_advise(const GPtrArray *sources, const char *host_flags, const char *log,
                    GPtrArray *notes);
