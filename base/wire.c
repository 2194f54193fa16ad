#include "base/wire.h"

#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

struct outgoing {
    char *text;
    size_t length, sent; /* with the NUL */
    struct fds *fds;     /* NULL if there are none left to send */
};

struct wire {
    int fd;
    size_t max_bytes;
    GString *input;
    size_t consumed, scanned; /* of the input: handed out, and known to hold no NUL */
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
    return fds_get(fds, index) < 0 ? -1 : g_steal_fd(&fds->fd[json_integer_value(index)]);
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
    free(outgoing->text);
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
    struct iovec rest = {outgoing->text + outgoing->sent, outgoing->length - outgoing->sent};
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
        if (next->sent == next->length)
            outgoing_free(g_queue_pop_head(&wire->output));
    }
    return 0;
}

int wire_send(struct wire *wire, json_t *message, struct fds *fds)
{
    char *text = json_dumps(message, JSON_COMPACT);
    json_decref(message);
    if (!text)
        return -EINVAL;
    struct outgoing *outgoing = g_new(struct outgoing, 1);
    *outgoing = (struct outgoing){.text = text, .length = strlen(text) + 1};
    if (fds && fds->count) {
        outgoing->fds = g_memdup2(fds, sizeof(*fds));
        fds->count = 0;
    }
    wire->backlog += outgoing->length;
    g_queue_push_tail(&wire->output, outgoing);
    return wire_flush(wire);
}

static void wait_for(const struct wire *wire, short events)
{
    poll(&(struct pollfd){.fd = wire->fd, .events = events}, 1, -1);
}

int wire_drain(struct wire *wire)
{
    int r = 0;
    while (wire->backlog) {
        wait_for(wire, POLLOUT);
        r = wire_flush(wire);
    }
    return r;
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

static int read_more(struct wire *wire)
{
    char bytes[16384];
    union control control;
    struct msghdr header = {.msg_iov = &(struct iovec){bytes, sizeof(bytes)},
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = sizeof(control)};
    ssize_t length = recvmsg(wire->fd, &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (length <= 0)
        return length < 0 && errno == EAGAIN ? -EAGAIN : -ECONNRESET;
    g_string_erase(wire->input, 0, wire->consumed);
    wire->scanned -= wire->consumed;
    wire->consumed = 0;
    g_string_append_len(wire->input, bytes, length);
    return keep_fds(wire, &header);
}

int wire_receive(struct wire *wire, json_t **message, struct fds *fds)
{
    for (;;) {
        wire->scanned += strlen(wire->input->str + wire->scanned);
        if (wire->scanned - wire->consumed > wire->max_bytes)
            return -EMSGSIZE;
        if (wire->scanned < wire->input->len)
            break;
        int r = read_more(wire);
        if (r < 0)
            return r;
    }
    auto_json parsed = json_loads(wire->input->str + wire->consumed, 0, NULL);
    wire->consumed = ++wire->scanned;
    if (!json_is_object(parsed))
        return -EBADMSG;
    if (fds) {
        *fds = wire->input_fds;
        wire->input_fds.count = 0;
    }
    fds_close(&wire->input_fds);
    *message = json_incref(parsed);
    return 0;
}

int wire_await(struct wire *wire, json_t **message, struct fds *fds)
{
    int r;
    while ((r = wire_receive(wire, message, fds)) == -EAGAIN)
        wait_for(wire, POLLIN);
    return r;
}
