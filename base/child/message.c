/* A message is its size in 64 bits, which carries any descriptor, and then its bytes. */
#include "base/child/child.h"

#include <poll.h>
#include <sys/socket.h>

union control {
    struct cmsghdr header;
    char bytes[CMSG_LEN(sizeof(int))]; /* room for exactly one: the kernel closes the rest */
};

static int wait_for(int fd, short events, int64_t deadline_ns)
{
    int64_t left_ns = deadline_ns - now_ns();
    if (left_ns <= 0)
        return -ETIMEDOUT;
    struct pollfd wanted = {.fd = fd, .events = events};
    if (poll(&wanted, 1, MIN(left_ns / NS_PER_MS + 1, INT_MAX)) < 0 && errno != EINTR)
        return -errno;
    return 0;
}

/* After a transfer that moved nothing: 0 to try again. */
static int recover(int fd, short events, int64_t deadline_ns)
{
    if (errno == EAGAIN || errno == EINTR)
        return wait_for(fd, events, deadline_ns);
    return errno == ECONNRESET ? -EPIPE : -errno;
}

static int send_all(int fd, const void *data, size_t size, int passed, int64_t deadline_ns)
{
    union control control = {
        .header = {.cmsg_len = sizeof(control.bytes), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), &passed, sizeof(passed));
    for (size_t done = 0; done < size;) {
        struct iovec part = {(char *)data + done, size - done};
        struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1};
        if (passed >= 0 && done == 0) {
            message.msg_control = &control;
            message.msg_controllen = sizeof(control.bytes);
        }
        ssize_t sent = sendmsg(fd, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
        int r = sent < 0 ? recover(fd, POLLOUT, deadline_ns) : 0;
        if (r < 0)
            return r;
        done += MAX(sent, 0);
    }
    return 0;
}

static int receive_all(int fd, void *data, size_t size, int *passed, int64_t deadline_ns)
{
    for (size_t done = 0; done < size;) {
        union control control = {0};
        struct iovec part = {(char *)data + done, size - done};
        struct msghdr message = {.msg_iov = &part,
                                 .msg_iovlen = 1,
                                 .msg_control = &control,
                                 .msg_controllen = sizeof(control.bytes)};
        ssize_t got = recvmsg(fd, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
        if (got == 0)
            return -EPIPE;
        int r = got < 0 ? recover(fd, POLLIN, deadline_ns) : 0;
        if (r < 0)
            return r;
        if (control.header.cmsg_type == SCM_RIGHTS && control.header.cmsg_len == sizeof(control.bytes)) {
            fd_close(passed);
            memcpy(passed, CMSG_DATA(&control.header), sizeof(*passed));
        }
        done += MAX(got, 0);
    }
    return 0;
}

int sandbox_send(int fd, const void *data, size_t size, int passed, int64_t deadline_ns)
{
    uint64_t header = size;
    int r = send_all(fd, &header, sizeof(header), passed, deadline_ns);
    return r < 0 ? r : send_all(fd, data, size, -1, deadline_ns);
}

int sandbox_receive(int fd, size_t max_size, int64_t deadline_ns, GBytes **data, int *passed)
{
    auto_fd received = -1;
    uint64_t size = 0;
    int r = receive_all(fd, &size, sizeof(size), &received, deadline_ns);
    if (r < 0)
        return r;
    if (size > max_size)
        return -EMSGSIZE;
    g_autofree void *bytes = g_malloc(size);
    r = receive_all(fd, bytes, size, &received, deadline_ns);
    if (r < 0)
        return r;
    *data = g_bytes_new_take(g_steal_pointer(&bytes), size);
    if (passed)
        *passed = g_steal_fd(&received);
    return 0;
}
