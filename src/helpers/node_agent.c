/*
 * cucell-node-agent ORDER: runs a program under a launcher such as srun, where the engine cannot
 * watch it directly, and reports to the engine. A launcher may start several agents at once. See
 * wire/node_agent.h.
 */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <libgen.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "sys/packet.h"
#include "sys/procfs.h"
#include "wire/frame_reader.h"
#include "wire/journal.h"
#include "wire/node_agent.h"

enum {
    TICK_MS = 25,
    KILL_AFTER_MS = 200,
    GIVE_UP_AFTER_MS = 1000, /* on output that a stopped program's escaped child holds */
    CANNOT_RUN = 127,
    BLOCK_SIZE = 64 * 1024,
    MAX_ORDER = 4 << 20,
    MAX_FILED_BYTES = 256 << 20,
};

typedef struct {
    AgentOrder order;
    FrameReader reader;
    pid_t program; /* it leads a process group */
    int input, output;
    size_t held, filed_bytes;
    bool has_asked;
    int64_t stopped, ended, last_check; /* each is 0 until it has happened */
} Agent;

static volatile sig_atomic_t received_signal;
static char unscanned[sizeof(FrameHeader) + FRAME_MAX_PAYLOAD + BLOCK_SIZE];

static int64_t now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static bool write_all(int fd, const char *bytes, size_t size)
{
    while (size > 0) {
        ssize_t written = write(fd, bytes, size);
        if (written < 0 && errno != EINTR && errno != EAGAIN)
            return false;
        if (written < 0)
            poll(&(struct pollfd){fd, POLLOUT, 0}, 1, TICK_MS);
        else
            bytes += written, size -= (size_t)written;
    }
    return true;
}

static FrameHeader header_for(const Agent *agent, uint32_t type, size_t size)
{
    FrameHeader header = {.type = type, .size = (uint32_t)size};
    memcpy(header.marker, agent->order.marker, sizeof header.marker);
    return header;
}

/*
 * Sends a short frame. A launcher interleaves its ranks' output in the chunks that it reads, so
 * wait for the pipe to drain and write the frame in one call. It then cannot be split.
 */
static void send_word(const Agent *agent, uint32_t type, const char *word)
{
    struct {
        FrameHeader header;
        char word[32];
    } frame = {header_for(agent, type, strlen(word)), ""};
    (void)snprintf(frame.word, sizeof frame.word, "%s", word);
    int unread = 0;
    for (int64_t deadline = now_ms() + TICK_MS;
         ioctl(STDOUT_FILENO, FIONREAD, &unread) == 0 && unread > 0 && now_ms() < deadline;)
        usleep(100);
    write_all(STDOUT_FILENO, (const char *)&frame, sizeof frame.header + frame.header.size);
}

static bool write_frame(const Agent *agent, int fd, FrameType type, const char *payload,
                        size_t size)
{
    FrameHeader header = header_for(agent, type, size);
    return write_all(fd, (const char *)&header, sizeof header) && write_all(fd, payload, size);
}

static void pass_output(const char *bytes, size_t size, void *data)
{
    (void)data;
    write_all(STDOUT_FILENO, bytes, size);
}

/*
 * The program's frames are long and binary, so they bypass the launcher in files. If that fails or
 * MAX_FILED_BYTES is passed, they go to stdout, which slows a program that would fill the disk.
 */
static void pass_frame(FrameType type, const char *payload, size_t size, void *data)
{
    Agent *agent = data;
    char name[] = "frame-XXXXXX";
    agent->filed_bytes += size;
    int file = agent->filed_bytes <= MAX_FILED_BYTES ? mkstemp(name) : -1;
    bool is_written = file >= 0 && write_frame(agent, file, type, payload, size);
    if (file >= 0 && close(file) == 0 && is_written)
        send_word(agent, AGENT_FILE, name);
    else
        write_frame(agent, STDOUT_FILENO, type, payload, size);
}

static void close_end(int *fd)
{
    close(*fd);
    *fd = -1;
}

static void forward_output(Agent *agent)
{
    ssize_t size = read(agent->output, unscanned + agent->held, BLOCK_SIZE);
    if (size <= 0) {
        close_end(&agent->output);
        return;
    }
    agent->held += (size_t)size;
    size_t used = frame_reader_scan(&agent->reader, unscanned, agent->held);
    agent->held -= used;
    memmove(unscanned, unscanned + used, agent->held);
}

/* Forwards at most 4096 bytes, which a writable pipe accepts without blocking. */
static void forward_input(Agent *agent)
{
    char block[4096];
    ssize_t size = read(STDIN_FILENO, block, sizeof block);
    agent->has_asked = false;
    if (size <= 0 || !write_all(agent->input, block, (size_t)size))
        close_end(&agent->input);
}

static void stop(Agent *agent, int signal)
{
    killpg(agent->program, signal);
    if (agent->stopped == 0)
        agent->stopped = now_ms();
}

static void check_on(Agent *agent)
{
    int64_t limit = agent->order.memory_limit;
    agent->last_check = now_ms();
    if (agent->stopped != 0) {
        if (agent->last_check > agent->stopped + KILL_AFTER_MS)
            stop(agent, SIGKILL);
    } else if (access(AGENT_ORDER, F_OK) != 0 && (errno == ENOENT || errno == ESTALE)) {
        /* The order file is gone, so the kernel ended without its launcher cancelling the job. */
        stop(agent, SIGTERM);
    } else if (limit > 0 && group_memory(agent->program) > limit) {
        stop(agent, SIGKILL);
        send_word(agent, AGENT_OVER_MEMORY, "");
    } else if (agent->input >= 0 && !agent->has_asked &&
               group_awaits_pipe(agent->program, agent->input) &&
               poll(&(struct pollfd){agent->output, POLLIN, 0}, 1, 0) == 0) {
        agent->has_asked = true;
        send_word(agent, FRAME_INPUT_WANTED, "");
    }
}

/* WNOWAIT leaves the program unreaped, so its process group id cannot be reused yet. */
static bool is_over(Agent *agent)
{
    siginfo_t info = {0};
    if (agent->ended == 0 &&
        waitid(P_PID, (id_t)agent->program, &info, WEXITED | WNOHANG | WNOWAIT) == 0 &&
        info.si_pid != 0)
        agent->ended = now_ms();
    return agent->ended != 0 &&
           (agent->output < 0 ||
            (agent->stopped != 0 && now_ms() > agent->stopped + GIVE_UP_AFTER_MS));
}

static void wait_once(Agent *agent)
{
    bool has_room = poll(&(struct pollfd){agent->input, POLLOUT, 0}, 1, 0) > 0;
    enum { OUTPUT, TYPED, ROOM, LAUNCHER, COUNT };
    struct pollfd fds[COUNT] = {
        [OUTPUT] = {agent->output, POLLIN, 0},
        [TYPED] = {has_room ? STDIN_FILENO : -1, POLLIN, 0},
        [ROOM] = {has_room ? -1 : agent->input, POLLOUT, 0},
        [LAUNCHER] = {agent->stopped == 0 ? STDOUT_FILENO : -1, 0, 0},
    };
    poll(fds, COUNT, TICK_MS);
    if (fds[OUTPUT].revents != 0)
        forward_output(agent);
    if (fds[TYPED].revents != 0)
        forward_input(agent);
    /* A launcher such as ssh passes on no signal, and only closes the streams. */
    if (fds[LAUNCHER].revents != 0)
        stop(agent, SIGTERM);
    if (received_signal != 0 && agent->stopped == 0)
        stop(agent, received_signal);
    if (now_ms() >= agent->last_check + TICK_MS)
        check_on(agent);
}

/*
 * The program writes its journal through mmap. NFS flushes such writes only when a writable
 * descriptor for the file is closed.
 */
static void publish_journal(void)
{
    glob_t found;
    if (glob("*" JOURNAL_SUFFIX, 0, NULL, &found) == 0)
        close(open(found.gl_pathv[0], O_RDWR));
    globfree(&found);
}

static int finish(Agent *agent)
{
    int status = 0;
    killpg(agent->program, SIGKILL);
    waitpid(agent->program, &status, 0);
    frame_reader_finish(&agent->reader, unscanned, agent->held);
    publish_journal();
    char word[16];
    (void)snprintf(word, sizeof word, "%d", status);
    send_word(agent, AGENT_ENDED, word);
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

static void note_signal(int signal)
{
    if (signal != SIGCHLD && signal != SIGPIPE)
        received_signal = signal;
}

/* Signals are caught rather than ignored, since the program would inherit SIG_IGN. */
static void catch_signals(void)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGCHLD, SIGPIPE};
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        sigaction(signals[i], &action, NULL);
}

static bool start(Agent *agent, const char *folder, char **argv)
{
    int input[2];
    int output[2];
    if (pipe2(input, O_CLOEXEC) != 0 || pipe2(output, O_CLOEXEC) != 0 ||
        (agent->program = fork()) < 0)
        return false;
    /* Both parent and child call this, since either may run first. */
    setpgid(agent->program, 0);
    if (agent->program == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(input[0], STDIN_FILENO);
        dup2(output[1], STDOUT_FILENO);
        bool is_there = chdir(folder) == 0;
        if (is_there)
            execvp(argv[0], argv);
        (void)fprintf(stderr, "The job's node cannot %s %s: %m\n", is_there ? "run" : "enter",
                      is_there ? argv[0] : folder);
        _exit(CANNOT_RUN);
    }
    close(input[0]);
    close(output[1]);
    agent->input = input[1];
    agent->output = output[0];
    return true;
}

/* Returns the working folder, followed by the argv. */
static char **read_order(const char *path, AgentOrder *order)
{
    static char text[MAX_ORDER + 1];
    static char *words[MAX_ORDER + 1];
    FILE *file = fopen(path, "re");
    if (file == NULL)
        return NULL;
    size_t size = fread(order, sizeof *order, 1, file) == 1 ? fread(text, 1, MAX_ORDER, file) : 0;
    (void)fclose(file);
    errno = size < MAX_ORDER ? EINVAL : E2BIG;
    return size < MAX_ORDER && packet_words(text, size, words) >= 2 ? words : NULL;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    Agent agent = {.reader = {.on_output = pass_output, .on_frame = pass_frame, .data = &agent}};
    char **words = read_order(argv[1], &agent.order);
    catch_signals();
    if (words == NULL || chdir(dirname(argv[1])) != 0 || !start(&agent, words[0], words + 1)) {
        perror("cucell-node-agent");
        return CANNOT_RUN;
    }
    memcpy(agent.reader.marker, agent.order.marker, FRAME_MARKER_SIZE);
    send_word(&agent, FRAME_STARTED, "");
    while (!is_over(&agent))
        wait_once(&agent);
    return finish(&agent);
}
