#include "daemon/control/connection.h"

#include "daemon/control/methods.h"
#include "daemon/control/task.h"

#include <malloc.h>

void connection_free(struct connection *connection)
{
    g_queue_remove(&connection->manager->connections, connection);
    if (connection->owns_task)
        task_stop(connection->task, "its client left");
    sd_event_source_disable_unref(connection->io);
    sd_event_source_disable_unref(connection->patience);
    wire_free(connection->wire);
    g_free(connection);
    malloc_trim(0); /* a long listing leaves an idle daemon no larger */
}

/* Serves one call at most, so that the others get their turn. Returns whether the client is still there. */
static bool serve(struct connection *connection)
{
    auto_json call = NULL;
    auto_fds fds = {0};
    struct error error;
    int r = wire_receive(connection->wire, &call, &fds);
    if (r == -EAGAIN)
        return sd_event_source_set_io_events(connection->io, EPOLLIN) >= 0;
    if (r == -ECONNRESET)
        return false;

    connection->oneway = json_member_true(call, "oneway");
    connection->closing = r < 0;
    if (r == -EMSGSIZE)
        error_set(&error, r, "the request is over the limit of %d KiB or %d descriptors; name less in it",
                  WIRE_MAX_REQUEST_BYTES >> 10, WIRE_MAX_FDS);
    else if (r < 0)
        error_set(&error, r, "the request is no JSON object that ends in a NUL; use causalctl");
    else
        r = methods_call(connection, call, &fds, &error);
    if (r < 0)
        connection_fail(connection, r, error.text);
    return true;
}

static bool advance(struct connection *connection, uint32_t events)
{
    size_t backlog = wire_backlog(connection->wire);
    if (wire_flush(connection->wire) < 0)
        return false;
    if (wire_backlog(connection->wire) < backlog)
        connection_renew_patience(connection);
    if (wire_backlog(connection->wire))
        return !(events & EPOLLHUP);
    if (connection->waiting)
        return !(events & EPOLLHUP) && sd_event_source_set_io_events(connection->io, 0) >= 0;
    return !connection->closing && serve(connection);
}

static int on_io(sd_event_source *source, int fd, uint32_t events, void *connection)
{
    (void)source, (void)fd;
    if (!advance(connection, events))
        connection_free(connection);
    return 0;
}

static int on_patience(sd_event_source *source, uint64_t now_us, void *connection)
{
    (void)source, (void)now_us;
    connection_free(connection);
    return 0;
}

static int check_room(const struct manager *manager, uid_t uid, struct error *error)
{
    unsigned own = 0, alike = 0;
    for (const GList *link = manager->connections.head; link; link = link->next) {
        const struct connection *other = link->data;
        own += other->peer.uid == uid;
        alike += (other->peer.uid == 0) == (uid == 0);
    }
    if (alike < CONNECTION_MAX && (uid == 0 || own < CONNECTION_MAX_PER_USER))
        return 0;
    return error_set(error, -EDQUOT, "too many clients, at %d for a user and %d in all; try again later",
                     CONNECTION_MAX_PER_USER, CONNECTION_MAX);
}

void connection_accept(struct manager *manager, int socket)
{
    g_autoptr(wire_t) wire = wire_new(socket, WIRE_MAX_REQUEST_BYTES);
    struct peer peer;
    struct error error;
    int r = peer_admit(socket, manager->config.group, &peer, &error);
    if (r == 0)
        r = check_room(manager, peer.uid, &error);
    if (r < 0) {
        wire_send(wire, connection_error(r, error.text), NULL);
        return;
    }

    struct connection *connection = g_new(struct connection, 1);
    *connection = (struct connection){.manager = manager, .peer = peer, .wire = g_steal_pointer(&wire)};
    g_queue_push_tail(&manager->connections, connection);
    if (sd_event_add_io(manager->event, &connection->io, socket, EPOLLIN, on_io, connection) < 0 ||
        sd_event_add_time_relative(manager->event, &connection->patience, CLOCK_MONOTONIC,
                                   CONNECTION_PATIENCE_US, 0, on_patience, connection) < 0)
        connection_free(connection);
}
