#include "compile/tools/background.h"

#include "base/task.h"

struct Background {
    Cancel *cancel;
    GMutex lock;
    GCond all_done;
    int pending;
    gboolean is_optional;
};

typedef struct {
    Background *background;
    void (*work)(gpointer data, Cancel *cancel);
    gpointer data;
} Chore;

Background *background_new(Cancel *waiter)
{
    Background *background = g_new0(Background, 1);
    background->cancel = cancel_new(waiter);
    background->is_optional = waiter == NULL;
    return background;
}

void background_free(Background *background)
{
    if (background->is_optional)
        cancel_request(background->cancel);
    g_mutex_lock(&background->lock);
    while (background->pending > 0)
        g_cond_wait(&background->all_done, &background->lock);
    g_mutex_unlock(&background->lock);
    cancel_free(background->cancel);
    g_free(background);
}

int background_niceness(const Background *background)
{
    return background->is_optional ? BACKGROUND_NICENESS : 0;
}

static gpointer do_chore(gpointer data)
{
    Chore chore = *(Chore *)data;
    g_free(data);
    chore.work(chore.data, chore.background->cancel);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&chore.background->lock);
    if (--chore.background->pending == 0)
        g_cond_signal(&chore.background->all_done);
    return NULL;
}

void background_add(Background *background, void (*work)(gpointer data, Cancel *cancel),
                    gpointer data)
{
    g_mutex_lock(&background->lock);
    background->pending++;
    g_mutex_unlock(&background->lock);
    GThread *thread = thread_start("background", do_chore,
                                   g_memdup2(&(Chore){background, work, data}, sizeof(Chore)));
    g_clear_pointer(&thread, g_thread_unref);
}
