#include "run/relays.h"

#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"

static void take_end(Relays *relays, const char *payload, gsize size)
{
    g_autofree char *word = g_strndup(payload, size);
    int status = text_to_int(word);
    relays->ended++;
    relays->last_end = g_get_monotonic_time();
    if (relays->first_failure.code == 0)
        relays->first_failure = WIFSIGNALED(status)
                                    ? (ExitStatus){128 + WTERMSIG(status), WTERMSIG(status)}
                                    : (ExitStatus){WEXITSTATUS(status), 0};
}

gboolean relays_take_frame(Relays *relays, guint32 type, const char *payload, gsize size)
{
    if (type == FRAME_STARTED)
        relays->started++;
    else if (type == RELAY_ENDED)
        take_end(relays, payload, size);
    else if (type == RELAY_OVER_MEMORY)
        relays->is_over_memory = TRUE;
    else
        return FALSE;
    return TRUE;
}

gboolean relays_were_lost(const Relays *relays)
{
    return relays->ended < relays->started && relays->first_failure.code == 0;
}

GBytes *relays_take_file(const char *job_folder, const char *payload, gsize size)
{
    g_autofree char *name = g_strndup(payload, size);
    g_autofree char *path = g_build_filename(job_folder, name, NULL);
    char *frame = NULL;
    if (!text_matches(name, "\\Aframe-\\w+\\z") || !g_file_get_contents(path, &frame, &size, NULL))
        return NULL;
    unlink(path);
    return g_bytes_new_take(frame, size);
}
