#include "engine/keeper.h"

#include "base/memory.h"
#include "base/text.h"
#include "engine/ahead.h"

enum { MAX_EXPECTED = 64, MAX_AHEAD = 12 };
#define MEMORY_PER_BUILD ((gint64)2 << 30)

typedef struct {
    Keeper *keeper;
    char *code;
    gboolean is_program; /* any other cell may change what later ones compile to */
    gboolean is_wanted;  /* it is still in the queue, or running as a real cell */
    Cancel *cancel;
    GThread *thread;
    gboolean is_done;
} Expected;

struct Keeper {
    Engine *engine;
    Cancel *cancel;
    GThread *thread, *preparer;
    GMutex lock;
    GCond changed;
    GQueue queue;       /* of Expected, in the order that they will run */
    GPtrArray *started; /* of Expected */
    gboolean is_busy, is_blocked;
    gint64 release_at; /* 0 when nothing is held */
};

static void expected_free(Expected *expected)
{
    g_clear_pointer(&expected->thread, g_thread_join);
    cancel_free(expected->cancel);
    g_free(expected->code);
    g_free(expected);
}

static gpointer build_expected(gpointer data)
{
    Expected *expected = data;
    ahead_build(expected->keeper->engine, expected->code, expected->cancel);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&expected->keeper->lock);
    expected->is_done = TRUE;
    g_cond_signal(&expected->keeper->changed);
    return NULL;
}

static guint reap_builds(Keeper *keeper)
{
    guint running = 0;
    for (guint i = keeper->started->len; i > 0; i--) {
        Expected *expected = keeper->started->pdata[i - 1];
        running += !expected->is_done;
        if (expected->is_done && !expected->is_wanted)
            expected_free(g_ptr_array_steal_index_fast(keeper->started, i - 1));
    }
    return running;
}

/* A cell is built ahead only into the cache, whose entries are checked against the files as they
 * are when it really runs. Stopping at a cell that may write files only saves wasted work. */
static void start_builds(Keeper *keeper)
{
    guint running = reap_builds(keeper);
    if (keeper->is_blocked || g_queue_is_empty(&keeper->queue))
        return;
    guint limit = (guint)MIN(MIN(g_get_num_processors() * 3 / 4, MAX_AHEAD),
                             memory_available() / MEMORY_PER_BUILD);
    for (GList *link = keeper->queue.head; link != NULL && running < limit; link = link->next) {
        Expected *expected = link->data;
        if (!expected->is_program)
            break;
        if (expected->thread == NULL) {
            expected->thread = g_thread_new("ahead", build_expected, expected);
            g_ptr_array_add(keeper->started, expected);
            running++;
        }
    }
}

static void release(Keeper *keeper)
{
    keeper->release_at = 0;
    runners_release(keeper->engine->runners);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&keeper->engine->lock);
    if (keeper->engine->builder != NULL)
        builder_release(keeper->engine->builder);
}

static gpointer keep(gpointer data)
{
    Keeper *keeper = data;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&keeper->lock);
    while (!cancel_is_requested(keeper->cancel)) {
        runners_prepare_wanted(keeper->engine->runners);
        start_builds(keeper);
        if (keeper->is_busy || keeper->release_at == 0)
            g_cond_wait(&keeper->changed, &keeper->lock);
        else if (g_get_monotonic_time() < keeper->release_at)
            g_cond_wait_until(&keeper->changed, &keeper->lock, keeper->release_at);
        else
            release(keeper);
    }
    return NULL;
}

static void restart_idle_time(Keeper *keeper, char *const *env)
{
    Settings settings;
    g_mutex_lock(&keeper->engine->lock);
    settings_read(env != NULL ? env : keeper->engine->env, &settings, NULL);
    g_mutex_unlock(&keeper->engine->lock);
    keeper->release_at = g_get_monotonic_time() + (gint64)(settings.idle_seconds * G_USEC_PER_SEC);
    g_cond_signal(&keeper->changed);
}

static gpointer prepare(gpointer data)
{
    Keeper *keeper = data;
    ahead_prepare(keeper->engine, keeper->cancel);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&keeper->lock);
    if (keeper->release_at == 0)
        restart_idle_time(keeper, NULL);
    return NULL;
}

Keeper *keeper_new(Engine *engine)
{
    Keeper *keeper = g_new0(Keeper, 1);
    keeper->engine = engine;
    keeper->cancel = cancel_new(NULL);
    keeper->started = g_ptr_array_new();
    return keeper;
}

void keeper_start(Keeper *keeper)
{
    keeper->thread = g_thread_new("keeper", keep, keeper);
}

void keeper_prepare(Keeper *keeper)
{
    keeper->preparer = g_thread_new("prepare", prepare, keeper);
}

static void let_go(Expected *expected)
{
    expected->is_wanted = FALSE;
    if (expected->thread == NULL)
        expected_free(expected);
}

void keeper_forget_expected(Keeper *keeper)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&keeper->lock);
    for (Expected *expected = NULL; (expected = g_queue_pop_head(&keeper->queue)) != NULL;
         let_go(expected))
        cancel_request(expected->cancel);
}

void keeper_free(Keeper *keeper)
{
    keeper_forget_expected(keeper);
    g_mutex_lock(&keeper->lock);
    cancel_request(keeper->cancel);
    g_cond_signal(&keeper->changed);
    g_mutex_unlock(&keeper->lock);
    g_thread_join(keeper->thread);
    g_clear_pointer(&keeper->preparer, g_thread_join);
    g_ptr_array_set_free_func(keeper->started, (GDestroyNotify)expected_free);
    g_ptr_array_unref(keeper->started);
    cancel_free(keeper->cancel);
    g_free(keeper);
}

static gboolean machine_is_crowded(void)
{
    g_autofree char *load = file_read_text("/proc/loadavg", NULL);
    g_auto(GStrv) runnable = load != NULL ? text_match(load, "(\\d+)/") : NULL;
    return runnable != NULL && (guint)text_to_int(runnable[1]) > 2 * g_get_num_processors() + 2;
}

/* The real build waits for what the one ahead has begun, unless that would starve at its priority.
 */
void keeper_begin_cell(Keeper *keeper, const char *code)
{
    gboolean is_program = ahead_is_program(code);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&keeper->lock);
    keeper->is_busy = TRUE;
    keeper->is_blocked = !is_program;
    Expected *first = g_queue_peek_head(&keeper->queue);
    if (first == NULL || !g_str_equal(first->code, code))
        return;
    if (first->thread != NULL && !first->is_done && machine_is_crowded())
        cancel_request(first->cancel);
    let_go(g_queue_pop_head(&keeper->queue));
    g_cond_signal(&keeper->changed);
}

void keeper_end_cell(Keeper *keeper, const Request *request)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&keeper->lock);
    keeper->is_busy = keeper->is_blocked = FALSE;
    for (guint i = 0; cancel_is_requested(request->cancel) && i < keeper->started->len; i++)
        cancel_request(((Expected *)keeper->started->pdata[i])->cancel);
    restart_idle_time(keeper, request->env);
}

void keeper_expect(Keeper *keeper, const char *code)
{
    gboolean is_program = ahead_is_program(code);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&keeper->lock);
    if (keeper->queue.length >= MAX_EXPECTED)
        return;
    Expected expected = {keeper, g_strdup(code), is_program, TRUE, cancel_new(keeper->cancel),
                         NULL,   FALSE};
    g_queue_push_tail(&keeper->queue, g_memdup2(&expected, sizeof expected));
    g_cond_signal(&keeper->changed);
}
