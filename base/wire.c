#include "base/wire.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

struct outgoing {
    GBytes *bytes;
    size_t sent;
    struct fds *fds; /* NULL if there are none left to send */
};

struct wire {
    int fd;
    size_t max_bytes;
    GString *input; /* the start of the next message */
    struct fds input_fds;
    GQueue output; /* struct outgoing */
    size_t backlog;
};

union control {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int) * WIRE_MAX_FDS)];
};

int fds_add(struct fds *fds, int fd)
{
    g_assert(fds->count < WIRE_MAX_FDS);
    fds->fd[fds->count] = fd;
    return fds->count++;
}

int fds_get(const struct fds *fds, const json_t *index)
{
    size_t at = json_integer_value(index);
    return json_is_integer(index) && at < fds->count ? fds->fd[at] : -1;
}

int fds_take(struct fds *fds, const json_t *index)
{
    return fds_get(fds, index) < 0 ? -1 : fd_steal(&fds->fd[json_integer_value(index)]);
}

int fds_take_only(struct fds *fds)
{
    return fds->count == 1 ? fd_steal(&fds->fd[0]) : -1;
}

void fds_close(struct fds *fds)
{
    while (fds->count)
        fd_close(&fds->fd[--fds->count]);
}

static void outgoing_drop_fds(struct outgoing *outgoing)
{
    if (outgoing->fds)
        fds_close(outgoing->fds);
    g_free(g_steal_pointer(&outgoing->fds));
}

static void outgoing_free(void *data)
{
    struct outgoing *outgoing = data;
    outgoing_drop_fds(outgoing);
    g_bytes_unref(outgoing->bytes);
    g_free(outgoing);
}

struct wire *wire_new(int fd, size_t max_bytes)
{
    struct wire *wire = g_new(struct wire, 1);
    *wire = (struct wire){.fd = fd, .max_bytes = max_bytes, .input = g_string_new(NULL)};
    return wire;
}

void wire_free(struct wire *wire)
{
    if (!wire)
        return;
    fd_close(&wire->fd);
    fds_close(&wire->input_fds);
    g_string_free(wire->input, TRUE);
    g_queue_clear_full(&wire->output, outgoing_free);
    g_free(wire);
}

int wire_fd(const struct wire *wire)
{
    return wire->fd;
}

size_t wire_backlog(const struct wire *wire)
{
    return wire->backlog;
}

static ssize_t send_part(int fd, const struct outgoing *outgoing)
{
    size_t length;
    const char *bytes = g_bytes_get_data(outgoing->bytes, &length);
    struct iovec rest = {(char *)bytes + outgoing->sent, length - outgoing->sent};
    struct msghdr header = {.msg_iov = &rest, .msg_iovlen = 1};
    union control control = {.bytes = {0}};
    if (outgoing->fds) {
        size_t size = outgoing->fds->count * sizeof(int);
        header.msg_control = &control;
        header.msg_controllen = CMSG_SPACE(size);
        control.header.cmsg_len = CMSG_LEN(size);
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(&control.header), outgoing->fds->fd, size);
    }
    return sendmsg(fd, &header, MSG_DONTWAIT | MSG_NOSIGNAL);
}

int wire_flush(struct wire *wire)
{
    for (struct outgoing *next; (next = g_queue_peek_head(&wire->output));) {
        ssize_t sent = send_part(wire->fd, next);
        if (sent < 0 && errno == EAGAIN)
            return 0;
        if (sent < 0) {
            int code = -errno;
            g_queue_clear_full(&wire->output, outgoing_free);
            wire->backlog = 0;
            return code;
        }
        outgoing_drop_fds(next);
        wire->backlog -= sent;
        next->sent += sent;
        if (next->sent == g_bytes_get_size(next->bytes))
            outgoing_free(g_queue_pop_head(&wire->output));
    }
    return 0;
}

/* Takes the bytes. */
static int send_bytes(struct wire *wire, GBytes *bytes, struct fds *fds)
{
    struct outgoing *outgoing = g_new(struct outgoing, 1);
    *outgoing = (struct outgoing){.bytes = bytes};
    if (fds && fds->count) {
        outgoing->fds = g_memdup2(fds, sizeof(*fds));
        fds->count = 0;
    }
    wire->backlog += g_bytes_get_size(bytes);
    g_queue_push_tail(&wire->output, outgoing);
    return wire_flush(wire);
}

int wire_send(struct wire *wire, json_t *message, struct fds *fds)
{
    char *text = json_dumps(message, JSON_COMPACT);
    json_decref(message);
    return text ? send_bytes(wire, g_bytes_new_take(text, strlen(text) + 1), fds) : -EINVAL;
}

static int wait_for(const struct wire *wire, short events, int64_t deadline_ns)
{
    int64_t left_ns = deadline_ns - now_ns();
    if (left_ns <= 0)
        return -ETIMEDOUT;
    poll(&(struct pollfd){.fd = wire->fd, .events = events}, 1, MIN(left_ns / NS_PER_MS + 1, INT_MAX));
    return 0;
}

int wire_drain(struct wire *wire, int64_t deadline_ns)
{
    int r = 0;
    while (wire->backlog && r == 0)
        r = wait_for(wire, POLLOUT, deadline_ns) ?: wire_flush(wire);
    return r;
}

int wire_tell(struct wire *wire, json_t *message, int passed, int64_t deadline_ns)
{
    auto_fds fds = {0};
    if (passed >= 0)
        fds_add(&fds, fcntl(passed, F_DUPFD_CLOEXEC, 0));
    return wire_send(wire, message, &fds) ?: wire_drain(wire, deadline_ns);
}

int wire_tell_bytes(struct wire *wire, GBytes *bytes, int passed, int64_t deadline_ns)
{
    return wire_tell(wire, json_pack("{sI}", "size", (json_int_t)g_bytes_get_size(bytes)), passed, deadline_ns)
               ?: send_bytes(wire, g_bytes_ref(bytes), NULL) ?: wire_drain(wire, deadline_ns);
}

static int keep_fds(struct wire *wire, struct msghdr *header)
{
    int r = header->msg_flags & MSG_CTRUNC ? -EMSGSIZE : 0;
    const struct cmsghdr *rights = CMSG_FIRSTHDR(header);
    if (!rights || rights->cmsg_level != SOL_SOCKET || rights->cmsg_type != SCM_RIGHTS)
        return r;
    const int *fds = (const int *)CMSG_DATA(rights);
    for (size_t i = 0; i < (rights->cmsg_len - CMSG_LEN(0)) / sizeof(int); i++) {
        if (wire->input_fds.count < WIRE_MAX_FDS) {
            fds_add(&wire->input_fds, fds[i]);
        } else {
            close(fds[i]);
            r = -EMSGSIZE;
        }
    }
    return r;
}

/* Returns how many bytes came. A peek leaves them, and their descriptors, in the socket. */
static ssize_t read_some(struct wire *wire, void *bytes, size_t size, bool peek)
{
    union control control;
    struct msghdr header = {.msg_iov = &(struct iovec){bytes, size},
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = peek ? 0 : sizeof(control)};
    ssize_t length = recvmsg(wire->fd, &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC | (peek ? MSG_PEEK : 0));
    if (length <= 0)
        return length < 0 && errno == EAGAIN ? -EAGAIN : -ECONNRESET;
    return peek ? length : keep_fds(wire, &header) ?: length;
}

int wire_receive(struct wire *wire, json_t **message, struct fds *fds)
{
    GString *input = wire->input;
    while (!input->len || input->str[input->len - 1]) {
        char bytes[16384];
        ssize_t length = read_some(wire, bytes, sizeof(bytes), true);
        if (length > 0)
            length = read_some(wire, bytes, strnlen(bytes, length - 1) + 1, false);
        if (length < 0)
            return length;
        if (input->len + strnlen(bytes, length) > wire->max_bytes)
            return -EMSGSIZE;
        g_string_append_len(input, bytes, length);
    }
    auto_json parsed = json_loads(input->str, 0, NULL);
    g_string_truncate(input, 0);
    if (json_is_object(parsed) && fds) {
        *fds = wire->input_fds;
        wire->input_fds.count = 0;
    }
    fds_close(&wire->input_fds);
    if (!json_is_object(parsed))
        return -EBADMSG;
    *message = json_incref(parsed);
    return 0;
}

int wire_await(struct wire *wire, int64_t deadline_ns, json_t **message, struct fds *fds)
{
    int r;
    while ((r = wire_receive(wire, message, fds)) == -EAGAIN &&
           (r = wait_for(wire, POLLIN, deadline_ns)) == 0)
        continue;
    return r;
}

int wire_await_bytes(struct wire *wire, int64_t deadline_ns, GBytes **bytes, struct fds *fds)
{
    auto_json head = NULL;
    int r = wire_await(wire, deadline_ns, &head, fds);
    size_t size = json_member_integer(head, "size");
    if (r < 0 || size > wire->max_bytes)
        return r ?: -EMSGSIZE;
    g_autofree char *all = g_malloc(size);
    for (size_t done = 0; done < size;) {
        ssize_t length = read_some(wire, all + done, size - done, false);
        if (length == -EAGAIN)
            length = wait_for(wire, POLLIN, deadline_ns);
        if (length < 0)
            return length;
        done += length;
    }
    *bytes = g_bytes_new_take(g_steal_pointer(&all), size);
    return 0;
}
