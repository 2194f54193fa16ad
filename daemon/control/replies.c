/* The side of a connection that methods and tasks call. It calls neither of them. */
#include "daemon/control/connection.h"

#include <sys/socket.h>

static const struct {
    int code;
    const char *name;
} causes[] = {
    {-EBADMSG, "BadRequest"},     {-EBADF, "BadRequest"},    {-EINVAL, "BadRequest"},
    {-EPERM, "PermissionDenied"}, {-ENOENT, "NotFound"},     {-ESRCH, "NotRunning"},
    {-E2BIG, "LimitReached"},     {-EDQUOT, "LimitReached"}, {-EMSGSIZE, "LimitReached"},
    {-ENOTUNIQ, "Ambiguous"},     {-EBUSY, "Busy"},          {-ENODATA, "NothingMeasured"},
    {-ERANGE, "TooCostly"},       {-ENOTSUP, "Unsupported"}, {-ENOSPC, "NoSpace"},
    {-EFBIG, "NoSpace"},          {-ENOMEM, "NoMemory"},     {-ESHUTDOWN, "ShuttingDown"},
    {-EOWNERDEAD, "WorkerDied"},
};

const char *connection_cause(int code)
{
    for (size_t i = 0; i < G_N_ELEMENTS(causes); i++)
        if (causes[i].code == code)
            return causes[i].name;
    return "Failed";
}

json_t *connection_error(int code, const char *message)
{
    const char *name = connection_cause(code);
    return json_pack("{ss+ s{so ss}}", "error", WIRE_INTERFACE ".", name, "parameters", "message",
                     json_text(message), "cause", name);
}

void connection_renew_patience(struct connection *connection)
{
    sd_event_source_set_time_relative(connection->patience, CONNECTION_PATIENCE_US);
    sd_event_source_set_enabled(connection->patience, connection->waiting ? SD_EVENT_OFF : SD_EVENT_ONESHOT);
}

void connection_wait(struct connection *connection, struct task *task, enum waiting waiting)
{
    connection->task = task;
    connection->waiting = waiting;
    connection->owns_task = false;
    connection_renew_patience(connection);
}

/* Only the connection's own handlers free it, so whatever follows is left to on_io(). */
static void transmit(struct connection *connection, json_t *message, struct fds *fds)
{
    if (connection->oneway)
        json_decref(message);
    else
        wire_send(connection->wire, message, fds);
    if (wire_backlog(connection->wire) > CONNECTION_MAX_BACKLOG_BYTES)
        shutdown(wire_fd(connection->wire), SHUT_RDWR);
    sd_event_source_set_io_events(connection->io, EPOLLOUT);
}

void connection_send_more(struct connection *connection, json_t *parameters, struct fds *fds)
{
    transmit(connection, json_pack("{so sb}", "parameters", parameters, "continues", true), fds);
}

void connection_reply(struct connection *connection, json_t *parameters, struct fds *fds)
{
    connection_wait(connection, NULL, WAITING_NOT);
    transmit(connection, json_pack("{so}", "parameters", parameters), fds);
}

void connection_fail(struct connection *connection, int code, const char *message)
{
    connection_wait(connection, NULL, WAITING_NOT);
    transmit(connection, connection_error(code, message), NULL);
}

void connection_lacks(struct connection *connection, const char *error, const char *key, const char *name)
{
    g_autofree char *message =
        g_strdup_printf("no such %s: '%s'; use a causalctl of this daemon's version", key, name);
    transmit(connection,
             json_pack("{ss+ s{so so}}", "error", VARLINK_SERVICE ".", error, "parameters", key,
                       json_text(name), "message", json_text(message)),
             NULL);
}
