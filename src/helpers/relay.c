/* cucell-relay ORDER_FILE: runs a program at the far end of a launcher, where the engine
 * cannot see it, and says in frames when it has started and when it wants input.
 * The file holds the marker, then the working folder and the argv, each ending in a NUL. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/packet.h"
#include "base/procfs.h"
#include "runtime/frames.h"

enum { POLL_MS = 20, CANNOT_RUN = 127, MAX_ORDER = 4 << 20 };

static FrameHeader header;

static void send_frame(FrameType type)
{
    header.type = type;
    (void)!write(STDOUT_FILENO, &header, sizeof header);
}

static pid_t start(char **argv, int input)
{
    pid_t child = fork();
    if (child != 0)
        return child;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(input, STDIN_FILENO);
    execvp(argv[0], argv);
    perror(argv[0]);
    _exit(CANNOT_RUN);
}

/* Passes on no more than the pipe is sure to take. False at the end of input. */
static bool forward_input(int to_program)
{
    char block[4096];
    ssize_t size = read(STDIN_FILENO, block, sizeof block);
    return size > 0 && write(to_program, block, (size_t)size) == size;
}

static int supervise(pid_t child, int to_program)
{
    bool has_asked = false;
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        bool has_room =
            to_program >= 0 && poll(&(struct pollfd){to_program, POLLOUT, 0}, 1, POLL_MS) > 0;
        struct pollfd fds[] = {{has_room ? STDIN_FILENO : -1, POLLIN, 0}, {STDOUT_FILENO, 0, 0}};
        poll(fds, 2, POLL_MS);
        /* A launcher such as ssh passes on no signal, and only closes the streams. */
        if (fds[1].revents != 0)
            kill(child, SIGKILL);
        if (fds[0].revents != 0) {
            has_asked = false;
            if (!forward_input(to_program)) {
                close(to_program);
                to_program = -1;
            }
        } else if (has_room && !has_asked && group_awaits_pipe(getpgrp(), to_program)) {
            has_asked = true;
            send_frame(FRAME_INPUT_WANTED);
        }
    }
    return status;
}

/* Returns the folder, followed by the argv. */
static char **read_order(const char *path)
{
    static char text[MAX_ORDER + 1];
    static char *words[MAX_ORDER + 1];
    FILE *file = fopen(path, "re");
    if (file == NULL)
        return NULL;
    size_t size = fread(header.marker, sizeof header.marker, 1, file) == 1
                      ? fread(text, 1, MAX_ORDER, file)
                      : 0;
    (void)fclose(file);
    return packet_words(text, size, words) >= 2 ? words : NULL;
}

int main(int argc, char **argv)
{
    char **order = argc == 2 ? read_order(argv[1]) : NULL;
    int ends[2];
    if (order == NULL || chdir(order[0]) != 0 || pipe2(ends, O_CLOEXEC) != 0) {
        perror(order != NULL ? order[0] : "cucell-relay");
        return CANNOT_RUN;
    }
    send_frame(FRAME_STARTED);
    pid_t child = start(order + 1, ends[0]);
    close(ends[0]);
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGINT, SIG_IGN);
    int status = supervise(child, ends[1]);
    if (WIFSIGNALED(status))
        send_frame(FRAME_SIGNALLED);
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
