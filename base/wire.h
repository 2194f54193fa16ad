/* The one transport, between client, daemon, worker and children: JSON objects that end in a NUL, as in
 * varlink, with descriptors, over a Unix stream socket.
 *
 * Only the calls with a deadline block, which is on now_ns() and gives -ETIMEDOUT. What cannot be sent yet is
 * kept until wire_flush(). Nothing is read ahead, so poll() tells whether more has come. */
#pragma once

#include "base/json.h"

#define WIRE_MAX_TARGETS 64
#define WIRE_MAX_FDS (WIRE_MAX_TARGETS + 2) /* with the marks and the profile */
#define WIRE_MAX_REQUEST_BYTES (64 << 10)
#define WIRE_MAX_REPLY_BYTES (16 << 20)
#define WIRE_NO_DEADLINE INT64_MAX
#define WIRE_INTERFACE "io.causald"
#define WIRE_DEFAULT_SOCKET "/run/causald/io.causald"
#define WIRE_PRIVATE_SOCKET "socket" /* in the state folder of `causald --private` */
#define WIRE_PRIVATE_FD 3            /* as that daemon inherits it */

/* The descriptors of a message, which names them by index. */
struct fds {
    int fd[WIRE_MAX_FDS];
    size_t count;
};

/* Takes the descriptor, and returns its index. */
int fds_add(struct fds *fds, int fd);

/* The descriptor at the index that a JSON value gives, or -1. It stays in `fds`. */
int fds_get(const struct fds *fds, const json_t *index);

/* The same, but the caller now owns it. */
int fds_take(struct fds *fds, const json_t *index);

/* The descriptor of a message that has only one, which the caller now owns; or -1. */
int fds_take_only(struct fds *fds);

void fds_close(struct fds *fds);
#define auto_fds __attribute__((cleanup(fds_close))) struct fds

/* Takes the socket. Longer messages than `max_bytes` are refused. */
struct wire *wire_new(int fd, size_t max_bytes);
void wire_free(struct wire *wire);
typedef struct wire wire_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(wire_t, wire_free)

int wire_fd(const struct wire *wire);

/* Takes the message, and empties `fds`, which may be NULL. Fails once the peer is gone. */
int wire_send(struct wire *wire, json_t *message, struct fds *fds);

/* Sends what the socket takes; wire_backlog() tells how many bytes are left. */
int wire_flush(struct wire *wire);
size_t wire_backlog(const struct wire *wire);

/* Blocks until all is sent. */
int wire_drain(struct wire *wire, int64_t deadline_ns);

/* Sends and drains. Takes the message. `passed` is -1 or its one descriptor, which stays the caller's. */
int wire_tell(struct wire *wire, json_t *message, int passed, int64_t deadline_ns);

/* Gives the next JSON object, and its descriptors in an empty `fds`, which may be NULL. Fails with -EAGAIN
 * if none is complete, -ECONNRESET at the end, -EMSGSIZE beyond a limit, and -EBADMSG for anything else. */
int wire_receive(struct wire *wire, json_t **message, struct fds *fds);

/* The same, but blocks. */
int wire_await(struct wire *wire, int64_t deadline_ns, json_t **message, struct fds *fds);

/* For what is too bulky for JSON: a message that gives a size, and then so many bytes. */
int wire_tell_bytes(struct wire *wire, GBytes *bytes, int passed, int64_t deadline_ns);
int wire_await_bytes(struct wire *wire, int64_t deadline_ns, GBytes **bytes, struct fds *fds);

/* Each returns a socket, or a negative errno. */
int wire_connect(const char *path, struct error *error);
int wire_listen(const char *path, struct error *error);
