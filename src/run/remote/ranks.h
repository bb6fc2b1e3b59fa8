/* What the node agents of one job have reported. A launcher starts one for each rank. */
#pragma once

#include "base/process.h"
#include "wire/node_agent.h"

typedef struct {
    int started, ended;
    gboolean is_over_memory;
    ExitStatus first_failure;
    gint64 last_end;
} Ranks;

/* FALSE when the frame is not one of these reports. */
gboolean ranks_take_frame(Ranks *ranks, guint32 type, const char *payload, gsize size);
/* Whether a rank never reported its end, although no other rank failed. */
gboolean ranks_were_lost(const Ranks *ranks);
/* Reads and removes the file that a AGENT_FILE frame names. NULL when it cannot be read. */
GBytes *ranks_take_file(const char *job_folder, const char *payload, gsize size);
