#include "daemon/control/watch/round.h"

#include "base/child.h"
#include "daemon/control/task.h"
#include "daemon/control/watch/builds.h"
#include "daemon/control/worker.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#define PATIENCE_NS (10 * NS_PER_MINUTE) /* for slow symbols, and again for the analysis */
#define GRACE_NS (20 * NS_PER_S)
#define USUAL_SLOWDOWN 0.02 /* of a round that does not tell */
#define METER_FACTOR 2      /* the meter misses the kernel's way into the hooks, and what they do to caches */

int64_t round_settings(const struct watch *watch)
{
    g_autofree char *text = json_dumps(watch->file.options, JSON_SORT_KEYS);
    return g_str_hash(text);
}

/* Of all children that have been waited for, with theirs. */
static int64_t reaped_cpu_ns(void)
{
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * NS_PER_S +
           (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * NS_PER_US;
}

static int take_digest(struct round *round, struct error *error)
{
    auto_json digest = NULL;
    /* It must fit into the socket, which is read only once the analyst is gone. */
    kill(round->analyst->pid, SIGKILL);
    int r = wire_receive(round->analyst->wire, &digest, NULL);
    int64_t before_ns = reaped_cpu_ns();
    child_clear(&round->analyst);
    round->cost_ns += reaped_cpu_ns() - before_ns;
    if (r < 0)
        return error_set(error, -EIO, "its analysis ran out of memory or time; lower Duration=");
    if (json_object_get(digest, "failure"))
        return error_set(error, -ENODATA, "%s", json_member_text(digest, "failure"));

    double elapsed_ns = json_member_number(round->record, "elapsed_ns");
    /* The own work of the worker is counted already. */
    double slowdown = CLAMP(json_member_number(digest, "slowdown") - json_member_number(digest, "own"), 0, 1);
    round->cost_ns += (int64_t)(METER_FACTOR * (slowdown - USUAL_SLOWDOWN) * elapsed_ns);
    builds_assign(round->record, digest, round->shelf->rounds);
    json_object_update_new(round->record,
                           json_pack("{sI sO}", "cost_ns", (json_int_t)round->cost_ns, "digest", digest));
    return 0;
}

static int conclude(struct round *round)
{
    struct error error;
    round->kept = take_digest(round, &error) == 0 && shelf_keep(round->shelf, round->record, &error) == 0;
    round->ended(round->context, round->kept ? NULL : error.text);
    return 0;
}

static int on_answer(sd_event_source *source, int fd, uint32_t events, void *round)
{
    (void)source, (void)fd, (void)events;
    return conclude(round);
}

static int on_no_answer(sd_event_source *source, uint64_t due_us, void *round)
{
    (void)source, (void)due_us;
    return conclude(round);
}

static int start_analyst(struct round *round, struct error *error)
{
    auto_fd profile = store_open_profile(&round->shelf->store, json_member_text(round->record, "id"), error);
    int r = profile < 0 ? profile : child_spawn("causald-analyst", NULL, NULL, &round->analyst, error);
    if (r < 0)
        return r;
    sd_event *event = round->manager->event;
    r = wire_tell(round->analyst->wire, json_object(), profile, now_ns());
    if (r >= 0)
        r = sd_event_add_io(event, &round->answer, wire_fd(round->analyst->wire), EPOLLRDHUP, on_answer,
                            round);
    if (r >= 0)
        r = sd_event_add_time_relative(event, &round->patience, CLOCK_MONOTONIC, PATIENCE_NS / NS_PER_US, 0,
                                       on_no_answer, round);
    return r < 0 ? error_set(error, r, "cannot start its analysis: %s", g_strerror(-r)) : 0;
}

static void on_exit_of_worker(void *context, const char *failure, G_GNUC_UNUSED bool died)
{
    struct round *round = context;
    int64_t elapsed_ns = now_ns() - round->start_ns;
    json_object_set_new(round->record, "elapsed_ns", json_integer(elapsed_ns));
    int64_t before_ns = reaped_cpu_ns();
    worker_kill(round->worker);
    round->cost_ns =
        reaped_cpu_ns() - before_ns + (int64_t)(METER_FACTOR * USUAL_SLOWDOWN * (double)elapsed_ns);
    worker_free(g_steal_pointer(&round->worker));
    fd_close(&round->profile_fd);
    struct error error;
    if (failure || start_analyst(round, &error) < 0)
        round->ended(round->context, failure ?: error.text);
}

static void on_message(G_GNUC_UNUSED void *context, G_GNUC_UNUSED json_t *message)
{
}

/* Trials would distort the recording, and be disturbed by it. */
static void on_tick(void *context)
{
    struct round *round = context;
    struct stat profile = {0};
    fstat(round->profile_fd, &profile);
    if (task_in_turn(round->manager) || now_ns() - round->start_ns > PATIENCE_NS ||
        profile.st_size > MIN(round->shelf->limits.bytes / 2, STORE_MAX_PROFILE_BYTES))
        worker_stop(round->worker, GRACE_NS);
    else
        shelf_trim(round->shelf, profile.st_size);
}

static json_t *record_new(const struct watch *watch, const struct found *found)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *started = g_date_time_format(now, "%FT%T.%fZ");
    const char *kind = watch_kind_names[found->kind];
    return json_pack("{si ss ss ss ss ss ss++ sO sI}", "uid", 0, "state", "finished", "started", started,
                     "watch", watch->name, "kind", kind, "name", found->name, "target", kind, " ",
                     found->name, "duration_ns", json_object_get(watch->file.options, "duration_ns"),
                     "settings", (json_int_t)round_settings(watch));
}

int round_start(struct round *round, const struct watch *watch, const struct watched *target,
                struct error *error)
{
    static const struct worker_events events = {on_message, on_tick, on_exit_of_worker};
    const struct found *found = &target->found;
    round->start_ns = now_ns();
    round->record = record_new(watch, found);
    round->profile_fd = shelf_begin(round->shelf, round->record, error);
    if (round->profile_fd < 0)
        return round->profile_fd;

    auto_json parameters =
        json_pack("{s[{ss so}] sO}", "targets", "kind", found->cgroup ? "cgroup" : "comm", "name",
                  json_text(found->cgroup ?: found->name), "options", watch->file.options);
    auto_order order = {0};
    int r = order_make(
        &(struct order_request){.kind = ORDER_EXPERIMENT,
                                .parameters = parameters,
                                .fds = &(struct fds){.count = 0},
                                .slowdown_ceiling_pct = round->manager->config.slowdown_ceiling_pct},
        &order, error);
    if (r < 0)
        return r;
    int index = fds_add(&order.fds, fcntl(round->profile_fd, F_DUPFD_CLOEXEC, 0));
    json_object_set_new(order.message, "profile_fd", json_integer(index));
    json_object_set(order.message, "id", json_object_get(round->record, "id"));
    return worker_start(round->manager->event, &order, &events, round, &round->worker, error);
}

void round_clear(struct round *round)
{
    if (!round->record)
        return;
    if (round->worker)
        worker_kill(round->worker);
    worker_free(round->worker);
    sd_event_source_disable_unref(round->answer);
    sd_event_source_disable_unref(round->patience);
    child_free(round->analyst);
    fd_close(&round->profile_fd);
    if (!round->kept)
        shelf_drop(round->shelf, json_member_text(round->record, "id"));
    json_decref(round->record);
    *round = (struct round){0};
}
