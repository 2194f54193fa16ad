#include "daemon/control/watch/watcher.h"

#include "base/files.h"
#include "base/text.h"
#include "daemon/control/cgroups.h"
#include "daemon/control/peer.h"
#include "daemon/control/task.h"
#include "daemon/control/watch/folder.h"
#include "daemon/control/watch/metrics.h"
#include "daemon/control/watch/record.h"
#include "model/estimate.h"

#include <malloc.h>
#include <stdio.h>
#include <sys/fsuid.h>
#include <unistd.h>

#define SHELF_FOLDER "rounds"
#define LOOK_NS (10 * NS_PER_S)
#define SOON_NS NS_PER_S  /* the second look, which tells who is busy; and the least pause after a look */
#define LOOK_SHARE 0.0002 /* of a CPU, on a host where looking takes long */

static struct watch *watch_named(const struct watcher *watcher, const char *name)
{
    for (guint i = 0; i < watcher->watches->len; i++)
        if (g_str_equal(((struct watch *)watcher->watches->pdata[i])->name, name))
            return watcher->watches->pdata[i];
    return NULL;
}

static struct watch *find_watch(const struct watcher *watcher, const json_t *record)
{
    return watch_named(watcher, json_member_text(record, "watch"));
}

/* The metrics name the functions of every watched service, so besides root only node_exporter reads them.
 * That may have been installed since the last time. The daemon lacks the right to give a file away. */
static int save_for_exporter(const char *path, const char *text, const char *group)
{
    gid_t gid = getegid();
    bool shared = group ? peer_find_group(group, &gid)
                        : peer_find_group("node_exporter", &gid) || peer_find_group("node-exporter", &gid) ||
                              peer_find_group("prometheus", &gid);
    setfsgid(gid);
    int r = file_save(path, text, strlen(text), FILE_OWN(shared ? 0640 : 0600));
    setfsgid(getegid());
    return r;
}

/* The file appears whole, and node_exporter reads only names that end in .prom. */
static void publish(struct watcher *watcher)
{
    const char *folder = watcher->manager->config.metrics_path;
    if (!folder)
        return;
    g_autofree char *text =
        metrics_text(&(struct metrics_host){watcher->watches, json_array_size(watcher->problems),
                                            watcher->shelf.bytes, now_ns(), g_get_real_time() * NS_PER_US});
    g_autofree char *path = g_build_filename(folder, METRICS_FILE, NULL);
    g_mkdir_with_parents(folder, 0755);
    int r = save_for_exporter(path, text, watcher->manager->config.metrics_group);
    if (r < 0 && r != watcher->metrics_failure)
        tasks_log(watcher->manager, "cannot write %s: %s; make room there, or choose another --metrics-dir",
                  path, g_strerror(-r));
    watcher->metrics_failure = r;
}

static int open_shelf(struct watcher *watcher, struct error *error)
{
    const struct config *config = &watcher->manager->config;
    g_autofree char *path = g_build_filename(config->state_path, SHELF_FOLDER, NULL);
    struct shelf_limits limits = {config->watch_max_bytes, config->watch_max_age_ns};
    if (watcher->shelf.rounds || (!watcher->watches->len && !g_file_test(path, G_FILE_TEST_EXISTS)))
        return 0;
    return shelf_open(&watcher->shelf, path, limits, error);
}

/* A target that is new to this daemon, or to this version of its file, goes on where it left off. */
static void recall(const struct watcher *watcher, const struct watch *watch, struct watched *target)
{
    target->recalled = true;
    for (size_t i = json_array_size(watcher->shelf.rounds); i-- > 0;) {
        const json_t *round = json_array_get(watcher->shelf.rounds, i);
        if (!g_str_equal(json_member_text(round, "name"), target->found.name) ||
            find_watch(watcher, round) != watch)
            continue;
        auto_json record = record_read(watcher->shelf.store.path, json_member_text(round, "id"));
        watched_finish(target, record, now_ns() - shelf_age_ns(&watcher->shelf, round));
        if (json_member_integer(round, "settings") == round_settings(watch))
            target->tried_ns = target->last_ns;
        return;
    }
}

/* Returns how long the next look may wait. */
static int64_t look(struct watcher *watcher)
{
    clock_t before = clock();
    int64_t every_ns = INT64_MAX;
    ptr_array_foreach(struct watch, watch, watcher->watches) {
        g_autoptr(GHashTable) found = finder_look(cgroups_root(), &watch->file);
        watch_see(watch, found, now_ns());
        every_ns = MIN(every_ns, watch->file.every_ns);
        ptr_array_foreach(struct watched, target, watch->targets)
            if (target->chosen && !target->recalled)
                recall(watcher, watch, target);
    }
    double spent_ns = (double)(clock() - before) * NS_PER_S / CLOCKS_PER_SEC;
    if (now_ns() - watcher->loaded_ns < SOON_NS)
        return SOON_NS;
    return MIN(MAX(LOOK_NS, (int64_t)(spent_ns / LOOK_SHARE)), MAX(every_ns, SOON_NS));
}

static void wake_in(struct watcher *watcher, int64_t wait_ns)
{
    sd_event_source_set_time(watcher->timer, (now_ns() + MAX(wait_ns, 0)) / NS_PER_US);
    sd_event_source_set_enabled(watcher->timer, SD_EVENT_ONESHOT);
}

/* The journal hears only of changes. */
static void note_outcome(const struct watcher *watcher, const struct watch *watch, struct watched *target,
                         const char *failure)
{
    const struct round *round = &watcher->round;
    const char *name = json_member_text(round->record, "target"),
               *build = json_member_text(round->record, "build");
    if (failure && g_strcmp0(failure, target->failure) != 0)
        tasks_log(watcher->manager, "watch %s: a round of %s failed: %s", watch->name, name, failure);
    else if (!failure && (target->failure || !g_str_equal(build, json_member_text(target->last, "build"))))
        tasks_log(watcher->manager, "watch %s: has a forecast of %s, build %.12s", watch->name, name, build);
    target->recalled = true;
    target->tried_ns = round->start_ns;
    if (failure)
        watched_fail(target, failure);
    else
        watched_finish(target, round->record, round->start_ns);
}

static void on_round_end(void *context, const char *failure)
{
    struct watcher *watcher = context;
    struct round *round = &watcher->round;
    struct watch *watch = find_watch(watcher, round->record);
    struct watched *target = watch_find(watch, json_member_text(round->record, "name"));
    g_autofree char *reworded = failure ? text_for_watch(failure) : NULL;
    watch_charge(watch, round->start_ns, round->cost_ns);
    watch->cost_ns += round->cost_ns;
    watch->finished += !failure;
    watch->failed += failure != NULL;
    if (target)
        note_outcome(watcher, watch, target, reworded);
    round_clear(round);
    wake_in(watcher, 0);
}

static void start_round(struct watcher *watcher, struct turn turn)
{
    struct error error;
    watcher->round = (struct round){watcher->manager, &watcher->shelf, on_round_end, .context = watcher};
    if (open_shelf(watcher, &error) < 0) {
        turn.target->tried_ns = now_ns();
        watched_fail(turn.target, error.text);
        wake_in(watcher, SOON_NS);
    } else if (round_start(&watcher->round, turn.watch, turn.target, &error) < 0) {
        on_round_end(watcher, error.text);
    }
}

/* Nothing is looked for during a round, which that would disturb. */
static int on_timer(sd_event_source *source, uint64_t due_us, void *data)
{
    (void)source, (void)due_us;
    struct watcher *watcher = data;
    const struct manager *manager = watcher->manager;
    if (watcher->round.record || manager->stopping)
        return 0;
    shelf_trim(&watcher->shelf, 0);
    int64_t wait_ns = look(watcher);
    publish(watcher);
    struct turn turn = watches_turn(watcher->watches, now_ns());
    if (turn.target && !task_in_turn(manager) && now_ns() >= manager->rested_ns)
        start_round(watcher, turn);
    else if (watcher->watches->len)
        wake_in(watcher, turn.next_ns < now_ns() + wait_ns ? turn.next_ns - now_ns() : wait_ns);
    else if (json_array_size(watcher->shelf.rounds))
        wake_in(watcher, MIN(watcher->shelf.limits.age_ns, NS_PER_HOUR));
    malloc_trim(0);
    return 0;
}

/* The kept rounds tell what each watch still owes, so a restart does not renew its budget. Only a reload
 * remembers the failed ones too. */
static void load(struct watcher *watcher)
{
    struct error error;
    g_autoptr(GPtrArray) before = watcher->watches;
    json_array_clear(watcher->problems);
    watcher->watches = watch_folder_read(watcher->manager->config.watch_path, watcher->problems);
    watcher->loaded_ns = now_ns();
    for (size_t i = 0; i < json_array_size(watcher->problems); i++)
        tasks_log(watcher->manager, "%s", json_string_value(json_array_get(watcher->problems, i)));
    if (watcher->watches->len || before)
        tasks_log(watcher->manager, "watches in %s: %u", watcher->manager->config.watch_path,
                  watcher->watches->len);
    if (open_shelf(watcher, &error) < 0)
        tasks_log(watcher->manager, "%s", error.text);
    for (size_t i = 0; i < json_array_size(watcher->shelf.rounds); i++) {
        const json_t *round = json_array_get(watcher->shelf.rounds, i);
        struct watch *watch = find_watch(watcher, round);
        if (!before && json_member_true(round, "recovered"))
            tasks_log(watcher->manager, "the record of round %s is damaged; its profile stands in for it",
                      json_member_text(round, "id"));
        if (watch)
            watch_charge(watch, now_ns() - shelf_age_ns(&watcher->shelf, round),
                         json_member_integer(round, "cost_ns"));
    }
    for (guint i = 0; before && i < before->len; i++) {
        struct watch *watch = watch_named(watcher, ((struct watch *)before->pdata[i])->name);
        if (watch)
            watch_inherit(watch, before->pdata[i], now_ns());
    }
    const struct watch *running = find_watch(watcher, watcher->round.record);
    if (!running || round_settings(running) != json_member_integer(watcher->round.record, "settings"))
        round_clear(&watcher->round);
    look(watcher);
    publish(watcher);
    wake_in(watcher, 0);
}

static int on_reload(sd_event_source *source, const struct signalfd_siginfo *signal, void *watcher)
{
    (void)source, (void)signal;
    load(watcher);
    return 0;
}

int watcher_start(struct manager *manager, struct watcher **started)
{
    struct watcher *watcher = g_new(struct watcher, 1);
    *watcher = (struct watcher){.manager = manager, .problems = json_array()};
    int r = sd_event_add_time(manager->event, &watcher->timer, CLOCK_MONOTONIC, 0, 1000, on_timer, watcher);
    if (r >= 0)
        r = sd_event_add_signal(manager->event, NULL, SIGHUP | SD_EVENT_SIGNAL_PROCMASK, on_reload, watcher);
    if (r < 0) {
        watcher_free(watcher);
        return r;
    }
    load(watcher);
    *started = watcher;
    return 0;
}

void watcher_free(struct watcher *watcher)
{
    if (!watcher)
        return;
    round_clear(&watcher->round);
    shelf_close(&watcher->shelf);
    sd_event_source_disable_unref(watcher->timer);
    g_clear_pointer(&watcher->watches, g_ptr_array_unref);
    json_decref(watcher->problems);
    g_free(watcher);
}

/* NULL if no location would bring anything. */
static json_t *leader_of(const json_t *digest)
{
    const json_t *point = json_array_get(json_object_get(digest, "points"), 0);
    const json_t *best = json_array_get(json_object_get(point, "rows"), 0);
    double worth = json_member_number(best, json_member_true(point, "open_load") ? "cpu_saved" : "gain");
    return worth >= FORECAST_LEAST_GAIN / 100 ? json_object_get(best, "location") : NULL;
}

static json_t *describe_target(const struct watcher *watcher, const struct watch *watch,
                               const struct watched *target)
{
    const json_t *record = watcher->round.record;
    bool in_round = find_watch(watcher, record) == watch &&
                    g_str_equal(json_member_text(record, "name"), target->found.name);
    return json_pack("{ss ss ss sI sO? sO? so}", "kind", watch_kind_names[target->found.kind], "name",
                     target->found.name, "state",
                     in_round         ? "recording"
                     : target->chosen ? "waiting"
                                      : "gone",
                     "due_ns", (json_int_t)MAX(watch_due_ns(watch, target) - now_ns(), 0), "last_round",
                     json_object_get(target->last, "id"), "leader",
                     leader_of(watched_digest(target, now_ns())), "failure", json_text(target->failure));
}

json_t *watcher_describe(const struct watcher *watcher)
{
    json_t *watches = json_array();
    for (guint i = 0; watcher && i < watcher->watches->len; i++) {
        const struct watch *watch = watcher->watches->pdata[i];
        json_t *targets = json_array();
        for (guint j = 0; j < watch->targets->len; j++)
            if (watched_is_current(watch->targets->pdata[j], now_ns()))
                json_array_append_new(targets, describe_target(watcher, watch, watch->targets->pdata[j]));
        json_array_append_new(watches,
                              json_pack("{ss sI sI sI so so}", "name", watch->name, "finished",
                                        (json_int_t)watch->finished, "failed", (json_int_t)watch->failed,
                                        "cost_ns", (json_int_t)watch->cost_ns, "budget_pct",
                                        watch->share > 0 ? json_real(100 * watch->share) : json_null(),
                                        "targets", targets));
    }
    return json_pack("{so so}", "watches", watches, "problems",
                     watcher ? json_copy(watcher->problems) : json_array());
}

json_t *watcher_rounds(const struct watcher *watcher)
{
    json_t *rounds = json_array();
    for (size_t i = 0; watcher && i < json_array_size(watcher->shelf.rounds); i++) {
        json_t *round = json_copy(json_array_get(watcher->shelf.rounds, i));
        json_object_set_new(round, "age_ns", json_integer(shelf_age_ns(&watcher->shelf, round)));
        for (const char **key =
                 (const char *[]){"settings", "clock_ns", "boot", "booted_ns", "undated", "parts", NULL};
             *key; key++)
            json_object_del(round, *key);
        json_array_append_new(rounds, round);
    }
    return json_pack("{so}", "rounds", rounds);
}

json_t *watcher_record(const struct watcher *watcher, const char *id)
{
    static const char *const keys[] = {"id",    "uid",         "target",    "started",
                                       "state", "duration_ns", "elapsed_ns"};
    const json_t *round = watcher ? shelf_find(&watcher->shelf, id) : NULL;
    if (!round)
        return NULL;
    json_t *record = json_pack("{sf si si}", "max_slowdown_pct",
                               watcher->manager->config.slowdown_ceiling_pct, "trials", 0, "void_trials", 0);
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        json_object_set(record, keys[i], json_object_get(round, keys[i]));
    return record;
}
