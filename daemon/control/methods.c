#include "daemon/control/methods.h"

#include "daemon/control/task.h"
#include "daemon/control/watch/watcher.h"

extern const char own_description[], service_description[];

struct call {
    struct connection *connection;
    struct manager *manager;
    const json_t *parameters;
    struct fds *fds;
    bool more;
};

static int submit(const struct call *call, const char *kind, struct error *error)
{
    struct connection *connection = call->connection;
    struct order_request request = {kind, call->parameters, call->fds, connection->peer,
                                    call->manager->config.slowdown_ceiling_pct};
    auto_order order = {0};
    struct task *task = NULL;
    int r = order_make(&request, &order, error);
    if (r < 0)
        return r;
    r = task_new(call->manager, &order, &task, error);
    if (r < 0)
        return r;

    connection_wait(connection, task, call->more ? WAITING_STREAM : WAITING_START);
    connection->owns_task = !task->is_experiment || json_member_true(call->parameters, "stop_with_client");
    if (call->more) {
        auto_fds fds = {0};
        json_t *accepted = json_copy(task->record);
        json_object_set_new(accepted, "type", json_string("accepted"));
        int profile = task->is_experiment ? store_open_profile(&call->manager->store, task->id, error) : -1;
        if (profile >= 0)
            json_object_set_new(accepted, "profile_fd", json_integer(fds_add(&fds, profile)));
        connection_send_more(connection, accepted, &fds);
    } else if (task->was_queued) {
        connection_reply(connection, json_copy(task->record), NULL);
    }
    if (!task->was_queued)
        task_launch(task);
    return 0;
}

static int method_start(const struct call *call, struct error *error)
{
    return submit(call, ORDER_EXPERIMENT, error);
}

static int method_run(const struct call *call, struct error *error)
{
    const char *kind = json_member_text(call->parameters, "kind");
    if (!call->more || !*kind || g_str_equal(kind, ORDER_EXPERIMENT))
        return error_set(error, -EINVAL,
                         "Run needs \"more\" and a kind of job; experiments go through Start");
    return submit(call, kind, error);
}

/* The record as it is now. One that says it runs, yet has no task, outlived its daemon. Takes `stored`. */
static json_t *present(const struct manager *manager, json_t *stored)
{
    const struct task *task = task_find(manager, json_member_text(stored, "id"));
    const char *state = json_member_text(stored, "state");
    if (task) {
        json_object_update(stored, task->record);
    } else if (g_str_equal(state, "running") || g_str_equal(state, "queued")) {
        json_object_set_new(stored, "state", json_string("interrupted"));
        json_object_set_new(stored, "reason", json_string("the daemon died; the finished trials are kept"));
    }
    return stored;
}

/* The store that an id is in: a watch's rounds have their own. */
static const struct store *store_of(const struct manager *manager, const char *id)
{
    const struct watcher *watcher = manager->watcher;
    return watcher && shelf_find(&watcher->shelf, id) ? &watcher->shelf.store : &manager->store;
}

/* Another user's experiment looks like none at all. */
static int find_record(const struct call *call, json_t **record, struct error *error)
{
    const char *id = json_member_text(call->parameters, "id");
    auto_json stored = watcher_record(call->manager->watcher, id) ?: store_read(&call->manager->store, id);
    if (!stored || !peer_sees(&call->connection->peer, json_member_integer(stored, "uid")))
        return error_set(error, -ENOENT, "no such experiment: '%s'; `causalctl experiment list` shows yours",
                         id);
    *record = present(call->manager, json_incref(stored));
    return 0;
}

static int method_list(const struct call *call, struct error *error)
{
    (void)error;
    auto_json all = store_list(&call->manager->store);
    json_t *visible = json_array();
    json_foreach(record, all)
        if (peer_sees(&call->connection->peer, json_member_integer(record, "uid")))
            json_array_append_new(visible, present(call->manager, json_incref(record)));
    connection_reply(call->connection, json_pack("{so}", "experiments", visible), NULL);
    return 0;
}

static int method_status(const struct call *call, struct error *error)
{
    json_t *record = NULL;
    int r = find_record(call, &record, error);
    if (r == 0)
        connection_reply(call->connection, record, NULL);
    return r;
}

static int method_stop(const struct call *call, struct error *error)
{
    struct task *task = task_find(call->manager, json_member_text(call->parameters, "id"));
    if (!task || !peer_sees(&call->connection->peer, task->uid))
        return method_status(call, error);
    connection_wait(call->connection, task, WAITING_END);
    task_stop(task, "its user stopped it");
    return 0;
}

static int method_remove(const struct call *call, struct error *error)
{
    auto_json record = NULL;
    int r = find_record(call, &record, error);
    const char *id = json_member_text(record, "id");
    if (r == 0 && task_find(call->manager, id))
        return error_set(error, -EBUSY,
                         "experiment %s is still %s; end it with `causalctl experiment stop %s`", id,
                         json_member_text(record, "state"), id);
    if (r == 0 && store_of(call->manager, id) != &call->manager->store)
        shelf_remove(&call->manager->watcher->shelf, shelf_find(&call->manager->watcher->shelf, id));
    else if (r == 0)
        r = store_remove(&call->manager->store, id, error);
    if (r == 0)
        connection_reply(call->connection, json_object(), NULL);
    return r;
}

static int method_open_profile(const struct call *call, struct error *error)
{
    auto_json record = NULL;
    int r = find_record(call, &record, error);
    const char *id = json_member_text(record, "id");
    if (r == 0)
        r = store_open_profile(store_of(call->manager, id), id, error);
    if (r < 0)
        return r;
    auto_fds fds = {0};
    connection_reply(call->connection, json_pack("{si}", "profile_fd", fds_add(&fds, r)), &fds);
    return 0;
}

static int reply_to_root(const struct call *call, json_t *(*describe)(const struct watcher *),
                         struct error *error)
{
    if (!peer_sees(&call->connection->peer, 0))
        return error_set(error, -EPERM, "watches and their rounds are root's; use sudo");
    connection_reply(call->connection, describe(call->manager->watcher), NULL);
    return 0;
}

static int method_list_watches(const struct call *call, struct error *error)
{
    return reply_to_root(call, watcher_describe, error);
}

static int method_list_rounds(const struct call *call, struct error *error)
{
    return reply_to_root(call, watcher_rounds, error);
}

static int method_get_info(const struct call *call, struct error *error)
{
    (void)error;
    connection_reply(call->connection,
                     json_pack("{ss ss ss ss s[ss]}", "vendor", "causald", "product", "causald", "version",
                               CAUSALD_VERSION, "url", "", "interfaces", WIRE_INTERFACE, VARLINK_SERVICE),
                     NULL);
    return 0;
}

static int method_get_description(const struct call *call, struct error *error)
{
    (void)error;
    const char *name = json_member_text(call->parameters, "interface");
    const char *text = g_str_equal(name, WIRE_INTERFACE)    ? own_description
                       : g_str_equal(name, VARLINK_SERVICE) ? service_description
                                                            : NULL;
    if (text)
        connection_reply(call->connection, json_pack("{ss}", "description", text), NULL);
    else
        connection_lacks(call->connection, "InterfaceNotFound", "interface", name);
    return 0;
}

static const struct {
    const char *name;
    int (*serve)(const struct call *call, struct error *error);
} methods[] = {
    {WIRE_INTERFACE ".Start", method_start},
    {WIRE_INTERFACE ".Run", method_run},
    {WIRE_INTERFACE ".List", method_list},
    {WIRE_INTERFACE ".Status", method_status},
    {WIRE_INTERFACE ".Stop", method_stop},
    {WIRE_INTERFACE ".Remove", method_remove},
    {WIRE_INTERFACE ".OpenProfile", method_open_profile},
    {WIRE_INTERFACE ".ListWatches", method_list_watches},
    {WIRE_INTERFACE ".ListRounds", method_list_rounds},
    {VARLINK_SERVICE ".GetInfo", method_get_info},
    {VARLINK_SERVICE ".GetInterfaceDescription", method_get_description},
};

int methods_call(struct connection *connection, const json_t *call, struct fds *fds, struct error *error)
{
    const char *name = json_member_text(call, "method");
    const json_t *parameters = json_object_get(call, "parameters");
    if (parameters && !json_is_object(parameters))
        return error_set(error, -EINVAL, "the parameters of a call must be an object");
    for (size_t i = 0; i < G_N_ELEMENTS(methods); i++)
        if (g_str_equal(name, methods[i].name))
            return methods[i].serve(&(struct call){connection, connection->manager, parameters, fds,
                                                   json_member_true(call, "more")},
                                    error);
    connection_lacks(connection, "MethodNotFound", "method", name);
    return 0;
}
