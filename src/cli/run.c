#include "cli/run.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "cell/flags.h"
#include "cell/source.h"
#include "cli/client.h"
#include "cli/terminal.h"

enum { EXIT_BY_SIGNAL = 128 };

static gint first_signal;

/* The second signal is for when a write to a stalled reader keeps the first from being noticed.
 * The janitor then clears up. */
static gpointer await_signal(gpointer cancel)
{
    sigset_t signals;
    pthread_sigmask(SIG_BLOCK, NULL, &signals);
    int received = 0;
    sigwait(&signals, &received);
    g_atomic_int_set(&first_signal, received);
    cancel_request(cancel);
    sigwait(&signals, &received);
    _exit(EXIT_BY_SIGNAL + received);
}

/* Call before any other thread starts. The token lasts as long as the process, since the thread may
 * use it at any time. */
static Cancel *cancel_on_signals(void)
{
    static Cancel *cancel;
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    (void)signal(SIGPIPE, SIG_IGN);
    cancel = cancel_new(NULL);
    g_thread_unref(g_thread_new("signals", await_signal, cancel));
    return cancel;
}

static void send_to_engine(gpointer engine, const char *line)
{
    engine_send_input(engine, line);
}

static void send_to_server(gpointer server, const char *line)
{
    client_send_input(*(int *)server, line);
}

static int execute(char *const *arguments, const char *file, const char *code, const Flags *flags)
{
    g_autoptr(GError) error = NULL;
    Request request = {.front_end = FRONT_COMMAND,
                       .code = code,
                       .cancel = cancel_on_signals(),
                       .file = file,
                       .flags = flags,
                       .allow_input = TRUE,
                       .inherit_stdin = !isatty(STDIN_FILENO)};
    g_auto(Fd) server = client_connect(arguments, code);
    g_autoptr(Engine) engine = server < 0 ? engine_new() : NULL;
    Terminal terminal = terminal_new(engine != NULL ? (LineSink){send_to_engine, engine}
                                                    : (LineSink){send_to_server, &server},
                                     request.cancel);
    if (engine != NULL)
        engine_execute(engine, &request, terminal_sink(&terminal), &error);
    else
        client_execute(server, arguments, &request, terminal_sink(&terminal), &error);
    terminal_finish(&terminal);
    /* A reader such as head has seen enough, which is no fault to report. */
    if (terminal.output_error == EPIPE)
        return EXIT_BY_SIGNAL + SIGPIPE;
    if (terminal.output_error != 0) {
        g_clear_error(&error);
        errno = terminal.output_error;
        fail_errno(&error, "Cannot write the program's output");
    }
    int status = error != NULL ? terminal_fail(error) : 0;
    int received = g_atomic_int_get(&first_signal);
    return received != 0 ? EXIT_BY_SIGNAL + received : status;
}

int run_main(int argc, char **argv)
{
    (void)argc;
    g_autoptr(GError) error = NULL;
    g_auto(Flags) flags = {0};
    g_autoptr(GPtrArray) files = words_new();
    if (!flags_parse(&flags, argv + 1, RUN_FLAGS, files, &error))
        return terminal_fail(error);
    if (flag_is_on(&flags, FLAG_HELP)) {
        g_autofree char *help = flags_help(RUN_FLAGS);
        g_print("cucell run FILE.cu [FLAGS]\n\nBuilds and runs a file as a notebook would a "
                "cell.\n\n%s",
                help);
        return 0;
    }
    if (files->len != 1)
        fail(&error, ERROR_USAGE,
             "cucell run takes one file. Name more sources with -c, and the program's arguments "
             "with --args.");
    g_autofree char *code = error == NULL ? source_file_read(files->pdata[0], &error) : NULL;
    if (code != NULL && text_is_blank(code))
        g_printerr("%s is empty, so there is nothing to run.\n", (char *)files->pdata[0]);
    return code != NULL ? execute(argv + 1, files->pdata[0], code, &flags) : terminal_fail(error);
}
