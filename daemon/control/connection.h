/* One client: its calls are served one after another, and nothing that it does or omits delays another. */
#pragma once

#include "base/wire.h"
#include "daemon/control/manager.h"
#include "daemon/control/peer.h"

#define CONNECTION_MAX 128 /* of all users but root, who has as many of its own */
#define CONNECTION_MAX_PER_USER 16
#define CONNECTION_PATIENCE_US (10 * G_USEC_PER_SEC) /* with a client that neither calls nor reads */
#define CONNECTION_MAX_BACKLOG_BYTES (8 << 20)
#define VARLINK_SERVICE "org.varlink.service"

/* What an unanswered call waits for. */
enum waiting {
    WAITING_NOT,
    WAITING_START,  /* Start: the probes are attached, or the experiment is queued */
    WAITING_STREAM, /* Start or Run with "more": all messages */
    WAITING_END,    /* Stop */
};

struct connection {
    struct manager *manager;
    struct peer peer;
    struct wire *wire;
    sd_event_source *io, *patience;
    bool oneway;  /* the present call wants no reply */
    bool closing; /* once the output is sent */
    enum waiting waiting;
    struct task *task; /* that it waits for */
    bool owns_task;    /* which stops when the client leaves */
};

/* Takes the socket. */
void connection_accept(struct manager *manager, int socket);
void connection_free(struct connection *connection);

void connection_wait(struct connection *connection, struct task *task, enum waiting waiting);
void connection_renew_patience(struct connection *connection);
/* The reply that tells of a failure. */
json_t *connection_error(int code, const char *message);
/* The name of the error for a negative errno, without the interface's. */
const char *connection_cause(int code);

/* Each takes `parameters` and empties `fds`, which may be NULL. None frees the connection.
 * The call stays open after the first, and is answered by the others. */
void connection_send_more(struct connection *connection, json_t *parameters, struct fds *fds);
void connection_reply(struct connection *connection, json_t *parameters, struct fds *fds);
void connection_fail(struct connection *connection, int code, const char *message);
/* Varlink's own errors for a method or an interface, as `key` says, that does not exist. */
void connection_lacks(struct connection *connection, const char *error, const char *key, const char *name);
