#include "sys/packet.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

typedef union {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(PACKET_MAX_FDS * sizeof(int))];
} Rights;

bool packet_send(int socket, const void *data, size_t size, const int *fds, size_t fd_count)
{
    Rights rights = {.bytes = {0}};
    struct iovec payload = {(void *)data, size};
    struct msghdr message = {.msg_iov = &payload, .msg_iovlen = 1};
    if (fd_count > 0) {
        rights.header.cmsg_level = SOL_SOCKET;
        rights.header.cmsg_type = SCM_RIGHTS;
        rights.header.cmsg_len = CMSG_LEN(fd_count * sizeof(int));
        memcpy(CMSG_DATA(&rights.header), fds, fd_count * sizeof(int));
        message.msg_control = &rights;
        message.msg_controllen = CMSG_SPACE(fd_count * sizeof(int));
    }
    return TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL)) == (ssize_t)size;
}

size_t packet_receive(int socket, void *data, size_t capacity, int *fds, size_t fd_count)
{
    Rights rights = {.bytes = {0}};
    struct iovec payload = {data, capacity};
    struct msghdr message = {.msg_iov = &payload,
                             .msg_iovlen = 1,
                             .msg_control = &rights,
                             .msg_controllen = sizeof rights};
    ssize_t size = TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC));
    if (size <= 0)
        return 0;
    if (fd_count == 0)
        return (size_t)size;
    if (rights.header.cmsg_len != CMSG_LEN(fd_count * sizeof(int)))
        return 0;
    memcpy(fds, CMSG_DATA(&rights.header), fd_count * sizeof(int));
    return (size_t)size;
}

int packet_words(char *data, size_t size, char **words)
{
    int count = 0;
    for (char *word = data; word < data + size; word += strlen(word) + 1)
        words[count++] = word;
    return count;
}
