#include "run/input.h"

#include <sys/eventfd.h>
#include <unistd.h>

struct Input {
    GMutex lock;
    int fd;
    GString *text;
    gboolean is_ended;
};

Input *input_new(void)
{
    Input *input = g_new0(Input, 1);
    input->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    input->text = g_string_new(NULL);
    return input;
}

void input_free(Input *input)
{
    close(input->fd);
    g_string_free(input->text, TRUE);
    g_free(input);
}

void input_put(Input *input, const char *line)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&input->lock);
    if (line != NULL)
        g_string_append_c(g_string_append(input->text, line), '\n');
    input->is_ended |= line == NULL;
    eventfd_write(input->fd, 1);
}

int input_fd(const Input *input)
{
    return input->fd;
}

gboolean input_take(Input *input, GString *text)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&input->lock);
    eventfd_t count = 0;
    eventfd_read(input->fd, &count);
    g_string_append_len(text, input->text->str, (gssize)input->text->len);
    g_string_truncate(input->text, 0);
    gboolean is_open = !input->is_ended;
    input->is_ended = FALSE;
    return is_open;
}
