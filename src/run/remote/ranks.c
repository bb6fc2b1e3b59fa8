#include "run/remote/ranks.h"

#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"

static void take_end(Ranks *ranks, const char *payload, gsize size)
{
    g_autofree char *word = g_strndup(payload, size);
    int status = text_to_int(word);
    ranks->ended++;
    ranks->last_end = g_get_monotonic_time();
    if (ranks->first_failure.code == 0)
        ranks->first_failure = WIFSIGNALED(status)
                                   ? (ExitStatus){128 + WTERMSIG(status), WTERMSIG(status)}
                                   : (ExitStatus){WEXITSTATUS(status), 0};
}

gboolean ranks_take_frame(Ranks *ranks, guint32 type, const char *payload, gsize size)
{
    if (type == FRAME_STARTED)
        ranks->started++;
    else if (type == AGENT_ENDED)
        take_end(ranks, payload, size);
    else if (type == AGENT_OVER_MEMORY)
        ranks->is_over_memory = TRUE;
    else
        return FALSE;
    return TRUE;
}

gboolean ranks_were_lost(const Ranks *ranks)
{
    return ranks->ended < ranks->started && ranks->first_failure.code == 0;
}

GBytes *ranks_take_file(const char *job_folder, const char *payload, gsize size)
{
    g_autofree char *name = g_strndup(payload, size);
    g_autofree char *path = g_build_filename(job_folder, name, NULL);
    char *frame = NULL;
    if (!text_matches(name, "\\Aframe-\\w+\\z") || !g_file_get_contents(path, &frame, &size, NULL))
        return NULL;
    unlink(path);
    return g_bytes_new_take(frame, size);
}
