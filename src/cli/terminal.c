#include "cli/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"

enum { EXIT_USAGE = 2, EXIT_INTERRUPTED = 130 };

/* /dev/null is opened read-only, so writes still fail as they would on the closed descriptor. */
void terminal_reserve_streams(void)
{
    int fd = -1;
    while ((fd = open("/dev/null", O_RDONLY)) >= 0 && fd <= STDERR_FILENO)
        continue;
    fd_clear(&fd);
}

void terminal_print(int fd, const char *text)
{
    g_autofree char *shown =
        isatty(fd) && g_getenv("NO_COLOR") == NULL ? g_strdup(text) : text_uncoloured(text);
    g_autofree char *line = g_strconcat(g_strchomp(shown), "\n", NULL);
    fd_write_all(fd, line, strlen(line));
}

int terminal_fail(const GError *error)
{
    g_autofree char *text =
        g_strdup_printf(ANSI_RED "%s" ANSI_RESET ": %s", error_name(error), error->message);
    terminal_print(STDERR_FILENO, text);
    return g_error_matches(error, CUCELL_ERROR, ERROR_INTERRUPT) ? EXIT_INTERRUPTED
           : g_error_matches(error, CUCELL_ERROR, ERROR_USAGE)   ? EXIT_USAGE
                                                                 : 1;
}

Terminal terminal_new(LineSink lines, Cancel *cancel)
{
    return (Terminal){lines, cancel, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                      words_new(), 0};
}

/*
 * A terminal cannot replace printed text, so only a display's last update is printed, at the end.
 */
static void show(Terminal *terminal, const Display *display)
{
    if (display->is_status) {
        g_autofree char *line = g_strconcat("\r\033[K", display->text, NULL);
        if (isatty(STDERR_FILENO))
            fd_write_all(STDERR_FILENO, line, strlen(line));
    } else if (!display->is_update) {
        terminal_print(STDERR_FILENO, display->text);
    } else if (g_hash_table_insert(terminal->replaceable, g_strdup(display->id),
                                   g_strdup(display->text))) {
        words_add(terminal->order, display->id);
    }
}

/*
 * Reads a line for the program, which is in a background process group and so cannot read the
 * terminal itself.
 */
static void pass_line(const Terminal *terminal)
{
    char line[4096] = "";
    gssize size = cancel_wait_readable(terminal->cancel, STDIN_FILENO, WAIT_FOREVER)
                      ? read(STDIN_FILENO, line, sizeof line - 1)
                      : 0;
    if (size > 0 && line[size - 1] == '\n')
        line[size - 1] = '\0';
    terminal->lines.send(terminal->lines.data, size > 0 ? line : NULL);
}

static void receive(const Event *event, gpointer data)
{
    Terminal *terminal = data;
    if (event->type == EVENT_DISPLAY) {
        show(terminal, event->display);
    } else if (event->type == EVENT_INPUT_WANTED) {
        pass_line(terminal);
    } else if (!fd_write_all(event->type == EVENT_STDOUT ? STDOUT_FILENO : STDERR_FILENO,
                             event->bytes, event->size) &&
               event->type == EVENT_STDOUT) {
        terminal->output_error = errno;
        cancel_request(terminal->cancel);
    }
}

EventSink terminal_sink(Terminal *terminal)
{
    return (EventSink){receive, terminal};
}

void terminal_finish(Terminal *terminal)
{
    for (guint i = 0; i < terminal->order->len; i++)
        terminal_print(STDERR_FILENO,
                       g_hash_table_lookup(terminal->replaceable, terminal->order->pdata[i]));
    g_hash_table_unref(terminal->replaceable);
    g_ptr_array_unref(terminal->order);
}
