#include "daemon/control/task.h"

#include "base/text.h"
#include "daemon/control/connection.h"
#include "daemon/control/worker.h"
#include "model/trials/pacer.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#define GRACE_NS (20 * NS_PER_S)          /* without multi links, removing probes takes seconds */
#define GRACE_UNSTARTED_NS (3 * NS_PER_S) /* with no trial yet, there is nothing to lose */
#define OVERRUN_NS (600 * NS_PER_S)       /* beyond its duration, for slow symbols */
#define RECORD_TEXT_BYTES 400

struct task *task_find(const struct manager *manager, const char *id)
{
    for (const GList *link = manager->tasks.head; link; link = link->next)
        if (g_str_equal(((struct task *)link->data)->id, id))
            return link->data;
    return NULL;
}

struct task *task_in_turn(const struct manager *manager)
{
    for (const GList *link = manager->tasks.head; link; link = link->next)
        if (((struct task *)link->data)->takes_turn)
            return link->data;
    return NULL;
}

void tasks_log(const struct manager *manager, const char *format, ...)
{
    if (manager->config.private)
        return;
    g_autofree char *text = format_arguments(format);
    g_autofree char *safe = text_for_terminal(text);
    fprintf(stderr, "causald: %s\n", safe);
}

void tasks_advance(struct manager *manager)
{
    if (manager->stopping) {
        if (!manager->tasks.length)
            sd_event_exit(manager->event, 0);
        return;
    }
    struct task *first = task_in_turn(manager);
    if (first)
        task_launch(first);
}

static void note(struct task *task, const char *key, const char *text)
{
    g_autofree char *kept = g_strndup(text, RECORD_TEXT_BYTES);
    json_object_set_new(task->record, key, json_text(kept));
}

static void save(const struct task *task)
{
    int r = task->is_experiment ? store_update(&task->manager->store, task->record) : 0;
    if (r < 0)
        tasks_log(task->manager, "cannot update the record of %s: %s", task->id, g_strerror(-r));
}

static void task_free(struct task *task)
{
    worker_free(task->worker);
    order_clear(&task->order);
    json_decref(task->record);
    fd_close(&task->profile_fd);
    g_free(task->id);
    g_free(task);
}

static int check_room(const struct manager *manager, uid_t uid, struct error *error)
{
    unsigned own = 0;
    for (const GList *link = manager->tasks.head; link; link = link->next)
        own += ((struct task *)link->data)->uid == uid;
    if (manager->stopping)
        return error_set(error, -ESHUTDOWN, "the daemon is stopping; try again once it is back");
    if (manager->tasks.length >= TASK_MAX || (uid != 0 && own >= TASK_MAX_PER_USER))
        return error_set(error, -EDQUOT,
                         "too many jobs, at %d for a user and %d in all; wait for one, or stop it",
                         TASK_MAX_PER_USER, TASK_MAX);
    return 0;
}

static void begin_record(struct task *task)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *started = g_date_time_format(now, "%FT%T.%fZ");
    task->record =
        json_pack("{ss sI ss ss sI sf si si si sn sn}", "id", task->id, "uid", (json_int_t)task->uid, "state",
                  task->was_queued ? "queued" : "running", "started", started, "duration_ns",
                  (json_int_t)task->order.duration_ns, "max_slowdown_pct", task->order.max_slowdown_pct,
                  "elapsed_ns", 0, "trials", 0, "void_trials", 0, "leader", "reason");
    note(task, "target", task->order.target->str);
}

static int create_profile(struct task *task, struct error *error)
{
    task->profile_fd = store_create(&task->manager->store, task->record, error);
    if (task->profile_fd < 0)
        return task->profile_fd;
    int index = fds_add(&task->order.fds, fcntl(task->profile_fd, F_DUPFD_CLOEXEC, 0));
    json_object_set_new(task->order.message, "profile_fd", json_integer(index));
    json_object_set_new(task->order.message, "id", json_string(task->id));
    tasks_log(task->manager, "experiment %s of user %u on %s", task->id, task->uid,
              json_member_text(task->record, "target"));
    return 0;
}

int task_new(struct manager *manager, struct order *order, struct task **made, struct error *error)
{
    uid_t uid = json_member_integer(order->message, "uid");
    int r = check_room(manager, uid, error);
    if (r < 0)
        return r;
    struct task *task = g_new(struct task, 1);
    *task = (struct task){.manager = manager,
                          .id = store_new_id(&manager->store),
                          .uid = uid,
                          .order = *order,
                          .profile_fd = -1};
    *order = (struct order){0};
    const char *kind = json_member_text(task->order.message, "kind");
    task->is_experiment = g_str_equal(kind, ORDER_EXPERIMENT);
    /* A forecast alone holds nothing, so it runs beside the others, unless their costs could together pass
     * the host's ceiling. */
    const char *method = json_member_text(json_object_get(task->order.message, "options"), "method");
    bool beside = g_strcmp0(method, "forecast") == 0 && manager->config.slowdown_ceiling_pct >= 100;
    task->takes_turn = (task->is_experiment && !beside) || g_str_equal(kind, ORDER_GPU_EVENTS);
    task->was_queued = task->takes_turn && task_in_turn(manager);
    begin_record(task);
    r = task->is_experiment ? create_profile(task, error) : 0;
    if (r < 0) {
        task_free(task);
        return r;
    }
    g_queue_push_tail(&manager->tasks, task);
    *made = task;
    return 0;
}

/* Returns whether one of those who waited for it is told of its failure. */
static bool answer_clients(const struct task *task, int code, const char *failure)
{
    bool told = false;
    for (const GList *link = task->manager->connections.head; link; link = link->next) {
        struct connection *connection = link->data;
        if (connection->task != task)
            continue;
        if (failure && connection->waiting != WAITING_END) {
            connection_fail(connection, code, failure);
            told = true;
        } else {
            connection_reply(connection, json_copy(task->record), NULL);
        }
    }
    return told;
}

static void end(struct task *task, const char *state, int code, const char *failure)
{
    struct manager *manager = task->manager;
    const char *reason = failure ? failure : task->stop_reason;
    note(task, "state", state);
    note(task, "reason", reason);
    if (failure && !g_str_equal(state, "stopped"))
        note(task, "cause", connection_cause(code));
    save(task);
    /* A mistyped name leaves nothing behind. */
    struct error ignored;
    if (answer_clients(task, code, failure) && task->is_experiment && !task->has_started && !task->was_queued)
        store_remove(&manager->store, task->id, &ignored);
    if (task->is_experiment)
        tasks_log(manager, "experiment %s %s%s%s", task->id, state, reason ? ": " : "", reason ? reason : "");
    if (task->takes_turn && task->has_started && manager->config.slowdown_ceiling_pct < 100)
        manager->rested_ns = now_ns() + PACER_WINDOW_NS;
    g_queue_remove(&manager->tasks, task);
    task_free(task);
    tasks_advance(manager);
}

static void on_exit_of_worker(void *context, const char *failure, bool died)
{
    struct task *task = context;
    bool stopped = task->stop_reason && (!failure || !task->has_started);
    end(task,
        died      ? "interrupted"
        : stopped ? "stopped"
        : failure ? "failed"
                  : "finished",
        worker_code(task->worker), failure);
}

static void note_status(struct task *task, const json_t *status)
{
    bool grew = json_member_integer(status, "trials") != json_member_integer(task->record, "trials");
    static const char *const counters[] = {"elapsed_ns", "trials", "void_trials"};
    for (size_t i = 0; i < G_N_ELEMENTS(counters); i++)
        json_object_set_new(task->record, counters[i],
                            json_integer(json_member_integer(status, counters[i])));
    note(task, "leader", json_string_value(json_object_get(status, "leader")));
    if (grew)
        save(task);
}

static void start_clock(struct task *task)
{
    task->deadline_ns = now_ns() + task->order.duration_ns + OVERRUN_NS;
}

static void on_message(void *context, json_t *message)
{
    struct task *task = context;
    bool is_status = json_has_type(message, "status");
    if (is_status)
        note_status(task, message);
    if (g_str_equal(json_member_text(message, "code"), "waiting-for-turn"))
        task->deadline_ns = INT64_MAX;
    if (json_has_type(message, "started")) {
        start_clock(task);
        task->has_started = true;
        if (*json_member_text(message, "target"))
            note(task, "target", json_member_text(message, "target"));
        save(task);
    }
    for (const GList *link = task->manager->connections.head; link; link = link->next) {
        struct connection *connection = link->data;
        if (connection->task != task)
            continue;
        if (connection->waiting == WAITING_START && task->has_started)
            connection_reply(connection, json_copy(task->record), NULL);
        else if (connection->waiting == WAITING_STREAM && !(is_status && wire_backlog(connection->wire)))
            connection_send_more(connection, json_incref(message), NULL);
    }
}

static void on_tick(void *context)
{
    struct task *task = context;
    struct stat profile;
    if (now_ns() > task->deadline_ns)
        task_stop(task, "it ran far past its duration");
    else if (task->is_experiment && fstat(task->profile_fd, &profile) == 0 &&
             profile.st_size > STORE_MAX_PROFILE_BYTES)
        task_stop(task, "its profile came near the limit of 1 GiB");
}

void task_launch(struct task *task)
{
    static const struct worker_events events = {on_message, on_tick, on_exit_of_worker};
    if (task->worker)
        return;
    struct error error;
    start_clock(task);
    note(task, "state", "running");
    json_object_set_new(task->order.message, "not_before_ns", json_integer(task->manager->rested_ns));
    if (worker_start(task->manager->event, &task->order, &events, task, &task->worker, &error) < 0)
        end(task, "failed", -EIO, error.text);
}

void task_stop(struct task *task, const char *reason)
{
    if (!task->stop_reason)
        task->stop_reason = reason;
    if (task->worker)
        worker_stop(task->worker, task->is_experiment && !task->has_started ? GRACE_UNSTARTED_NS : GRACE_NS);
    else
        end(task, "stopped", 0, "it was stopped while it waited in the queue, before any trial");
}
