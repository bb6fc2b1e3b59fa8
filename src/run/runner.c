#include "run/runner.h"

#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/packet.h"
#include "base/text.h"
#include "helpers/runner.h"

struct Runners {
    GRecMutex lock;
    Process *spare;
    int socket;
    Hash key;
    GStrv preloaded, wanted;
    char *next_cwd; /* with next_env, of the spare that runners_want() asked for */
    GStrv next_env;
    gboolean next_is_warm;
    Process *retired;
    GPtrArray *discarded; /* spares that are on their way out */
};

Runners *runners_new(void)
{
    Runners *runners = g_new0(Runners, 1);
    runners->socket = -1;
    runners->discarded = g_ptr_array_new_with_free_func((GDestroyNotify)process_free);
    return runners;
}

/* Tearing a context down takes a tenth of a second, which nothing needs to wait for. */
static void discard(Runners *runners, Process **process)
{
    for (guint i = runners->discarded->len; i > 0; i--)
        if (process_has_ended(runners->discarded->pdata[i - 1]))
            g_ptr_array_remove_index_fast(runners->discarded, i - 1);
    if (*process != NULL) {
        process_signal(*process, SIGKILL);
        g_ptr_array_add(runners->discarded, g_steal_pointer(process));
    }
}

void runners_release(Runners *runners)
{
    g_autoptr(GRecMutexLocker) locker = g_rec_mutex_locker_new(&runners->lock);
    discard(runners, &runners->spare);
    fd_clear(&runners->socket);
    g_clear_pointer(&runners->preloaded, g_strfreev);
    g_clear_pointer(&runners->next_cwd, g_free);
    g_clear_pointer(&runners->next_env, g_strfreev);
}

void runners_free(Runners *runners)
{
    /* A compile error would otherwise wait for the teardown of a context that nothing has used. */
    if (runners->spare != NULL) {
        process_signal(runners->spare, SIGKILL);
        process_abandon(g_steal_pointer(&runners->spare));
    }
    runners_release(runners);
    discard(runners, &runners->retired);
    g_ptr_array_unref(runners->discarded);
    g_strfreev(runners->wanted);
    g_rec_mutex_clear(&runners->lock);
    g_free(runners);
}

/* The driver reads its variables when it starts, so a spare serves only the same environment. */
static Hash key_for(const RunnerKind *kind)
{
    Hash key = {0};
    struct stat folder = {0};
    stat(kind->cwd, &folder);
    hash_add(&key, &folder.st_ino, sizeof folder.st_ino);
    hash_add_text(&key, kind->cwd);
    hash_add_words(&key, kind->env);
    hash_add(&key, &kind->is_warm, sizeof kind->is_warm);
    return key;
}

static gboolean ensure_spare(Runners *runners, const RunnerKind *kind, GError **error)
{
    Hash key = key_for(kind);
    if (runners->spare != NULL && !process_has_ended(runners->spare) &&
        hash_equal(runners->key, key))
        return TRUE;
    runners_release(runners);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_errno(error, "Cannot create a socket");
    g_auto(Fd) theirs = ends[1];
    g_autofree char *runner = installed_path("cucell-runner");
    g_autoptr(GPtrArray) argv = words_new();
    words_add_all(argv, WORDS(runner, kind->is_warm ? "warm" : "cold"));
    runners->preloaded = g_strdupv(runners->wanted);
    words_add_all(argv, runners->preloaded);
    ProcessSpec spec = {
        words_argv(argv), kind->env, kind->cwd, &(FdMapping){theirs, RUNNER_FD}, 1, 0};
    runners->socket = ends[0];
    runners->key = key;
    runners->spare = process_spawn(&spec, error);
    return runners->spare != NULL;
}

static gboolean is_other_copy(const char *path, const char *other)
{
    const char *name = strrchr(path, '/');
    return !g_str_equal(path, other) &&
           strncmp(name, strrchr(other, '/'), strcspn(name, ".") + 1) == 0;
}

void runners_expect(Runners *runners, char *const *libraries)
{
    g_autoptr(GRecMutexLocker) locker = g_rec_mutex_locker_new(&runners->lock);
    g_strfreev(runners->wanted);
    runners->wanted = g_strdupv((GStrv)libraries);
    gboolean conflicts = FALSE;
    for (char **loaded = runners->preloaded; loaded != NULL && *loaded != NULL; loaded++)
        for (char *const *library = libraries; *library != NULL; library++)
            conflicts |= is_other_copy(*library, *loaded);
    if (conflicts)
        runners_release(runners);
}

void runners_prepare(Runners *runners, const RunnerKind *kind)
{
    g_autoptr(GRecMutexLocker) locker = g_rec_mutex_locker_new(&runners->lock);
    ensure_spare(runners, kind, NULL);
}

void runners_want(Runners *runners, const RunnerKind *kind)
{
    g_autoptr(GRecMutexLocker) locker = g_rec_mutex_locker_new(&runners->lock);
    g_free(runners->next_cwd);
    g_strfreev(runners->next_env);
    runners->next_cwd = g_strdup(kind->cwd);
    runners->next_env = g_strdupv((GStrv)kind->env);
    runners->next_is_warm = kind->is_warm;
}

void runners_prepare_wanted(Runners *runners)
{
    g_autoptr(GRecMutexLocker) locker = g_rec_mutex_locker_new(&runners->lock);
    g_autofree char *cwd = g_steal_pointer(&runners->next_cwd);
    g_auto(GStrv) env = g_steal_pointer(&runners->next_env);
    if (cwd != NULL)
        ensure_spare(runners, &(RunnerKind){cwd, env, runners->next_is_warm}, NULL);
}

Process *runners_start(Runners *runners, const RunnerKind *kind, const char *program,
                       char *const *argv, const int streams[3], int *exit_socket, GError **error)
{
    g_autoptr(GString) order = g_string_new_len(program, (gssize)strlen(program) + 1);
    for (; *argv != NULL; argv++)
        g_string_append_len(order, *argv, (gssize)strlen(*argv) + 1);
    if (order->len > RUNNER_MAX_ORDER) {
        fail(error, ERROR_LIMIT, "The program's arguments are longer than the limit of 128 KiB.");
        return NULL;
    }
    g_autoptr(GRecMutexLocker) locker = g_rec_mutex_locker_new(&runners->lock);
    /* A spare can die just as it is needed. */
    for (int attempt = 0; attempt < 2; attempt++) {
        if (!ensure_spare(runners, kind, error))
            return NULL;
        if (packet_send(runners->socket, order->str, order->len, streams, 3)) {
            *exit_socket = g_steal_fd(&runners->socket);
            return g_steal_pointer(&runners->spare);
        }
        runners_release(runners);
    }
    fail_errno(error, "Cannot start the program");
    return NULL;
}

void runners_retire(Runners *runners, Process *process)
{
    g_autoptr(GRecMutexLocker) locker = g_rec_mutex_locker_new(&runners->lock);
    discard(runners, &runners->retired);
    process_signal(process, SIGKILL);
    runners->retired = process;
}

void runners_await_retired(Runners *runners, const Cancel *cancel)
{
    if (runners->retired != NULL)
        cancel_wait_readable(cancel, process_exit_fd(runners->retired), WAIT_FOREVER);
}
