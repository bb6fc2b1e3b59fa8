/* What the relays of one job have reported. A launcher starts one for each rank. */
#pragma once

#include "base/process.h"
#include "helpers/relay.h"

typedef struct {
    int started, ended;
    gboolean is_over_memory;
    ExitStatus first_failure;
    gint64 last_end;
} Relays;

/* FALSE when the frame is not one of these reports. */
gboolean relays_take_frame(Relays *relays, guint32 type, const char *payload, gsize size);
/* Whether a rank went missing, with no other's failure to explain it. */
gboolean relays_were_lost(const Relays *relays);
/* Reads and removes the file that a RELAY_FILE frame names. NULL when it cannot be read. */
GBytes *relays_take_file(const char *job_folder, const char *payload, gsize size);
