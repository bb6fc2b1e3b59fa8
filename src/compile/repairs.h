/* Flags that programs often lack, and how to tell. No I/O. */
#pragma once

#include <glib.h>

/* One bit for each row of the table. */
typedef guint32 Repairs;

/* Those that the code itself calls for. `sources` holds Source. */
Repairs repairs_from_sources(const GPtrArray *sources, char *const *flags);
/* Those that would answer what the tools said. */
Repairs repairs_from_log(const char *log, char *const *flags);

void repairs_apply(Repairs repairs, GPtrArray *flags);
/* One line for each, which says how to do it by hand. */
void repairs_describe(Repairs repairs, GPtrArray *notes);

/* `flags` without the architectures older than `lowest`, with a note for each. */
GStrv repairs_drop_retired(char *const *flags, int lowest, GPtrArray *notes);
