#include "analysis/tasks.h"

#include "analysis/handovers.h"
#include "analysis/holders.h"
#include "model/graph/stages.h"
#include "profile/parked.h"

#include <math.h>

#define MOSTLY_BUSY 0.8 /* of the CPUs. No wait can then cost much. */
#define ALWAYS 0.9      /* of the time. A load from outside does not keep a queue up for so long. */
#define WORK_SHARE 0.1  /* of the samples. A kind with fewer is in the background. */
#define FEW_MOVES 20
#define MOST_NESTED 3

static const char *const servers[] = {"net/http.serverHandler.ServeHTTP", "net/http.HandlerFunc.ServeHTTP",
                                      "google.golang.org/grpc.(\\*Server).handleStream", "*Chain.doFilter",
                                      "io.helidon.webserver.*Connection.*"};

/* A task keeps its thread in one. The runtime's own sleeps are those of no task. */
static bool is_system_call(const struct profile_recording *recording, uint32_t stack)
{
    enum wait_call call = wait_call_at(recording->model, stack);
    return stack && call != WAIT_THREAD && call != WAIT_LOCK && call != WAIT_POLL;
}

static void count_run(struct tasks *tasks, const struct replayable *run, double part)
{
    const struct profile_recording *recording = run->run->recording;
    const struct script_facts *facts = replayable_facts(run);
    struct task_path *paths = tasks->paths + run->first_path - 1;
    ptr_array_foreach(const struct profile_path, path, recording->paths) {
        double each = part * facts->busy_cpus / fmax(recording->samples, 1);
        paths[path->id].count = each * path->samples;
        paths[path->id].variance = each * each * path->samples;
    }
    array_foreach(const struct profile_parked, parked, recording->parked) {
        struct task_path *path = &paths[parked->path];
        double each = part * parked->weight / recording->looks;
        *(parked->state == TASK_READY ? &path->ready : &path->count) += each;
        path->moved += parked->state == TASK_MOVED;
        path->still += parked->state == TASK_STILL;
        /* One that every look finds adds no error. */
        double missing =
            parked->weight > 1
                ? TASK_LOOKS_PER_DRAW
                : 1 - fmin(tasks_path(tasks, run->first_path + parked->path - 1)->parked / recording->looks,
                           ALWAYS);
        path->variance += each * each * missing;
        g_array_append_val(
            tasks->sightings,
            ((struct profile_parked){tasks->looks + parked->look, run->first_path + parked->path - 1,
                                     parked->object, parked->weight, parked->state}));
    }
    tasks->looks += recording->looks;
    tasks->cpus += part * (recording->quota_cpus > 0 ? fmin(recording->quota_cpus, recording->model->cpus)
                                                     : recording->model->cpus);
    tasks->running += part * facts->busy_cpus;
    table_foreach(slice, &run->graph->slices) {
        double each = recording->quota_cpus > 0 ? 0 : part / facts->replayed_ns;
        for (uint32_t i = 0; i < slice->facts.count; i++)
            if (facts_at(slice, i)->slept && is_system_call(recording, facts_at(slice, i)->stack))
                paths[facts_at(slice, i)->stack].count +=
                    part * step_at(slice, i)->slept_ns / facts->replayed_ns;
        tasks->outsiders += each * slice->others_ns;
        table_foreach(lane, &slice->lanes)
            tasks->peers += lane->candidate ? 0 : each * lane->cpu_ns;
    }
}

static const char *outermost_own(const struct profile_path *path)
{
    for (guint i = path->frames->len; i-- > 0;)
        if (frame_is_own(path->frames->pdata[i]))
            return tasks_compiled_in(path->frames->pdata[i]);
    return NULL;
}

/* The sample of a virtual thread may lack its outer frames, which a look has. */
static void find_kinds(struct tasks *tasks)
{
    g_autoptr(GHashTable) kinds = g_hash_table_new(NULL, NULL); /* by function */
    ptr_array_foreach(const struct profile_path, path, tasks->forecaster->paths)
        for (guint i = 0; path->parked > 0 && i < path->frames->len; i++) {
            const char *function = ((const struct profile_frame *)path->frames->pdata[i])->function;
            if (g_hash_table_lookup(kinds, function) != function)
                g_hash_table_insert(kinds, (void *)function, (void *)outermost_own(path));
        }
    for (guint i = 0; i < tasks->forecaster->paths->len; i++) {
        const struct profile_path *path = tasks_path(tasks, i);
        const char *outermost = outermost_own(path);
        bool whole = !outermost || parked_within(path, "runtime.goexit*", G_MAXUINT);
        tasks->paths[i].kind = whole ? outermost : g_hash_table_lookup(kinds, outermost) ?: outermost;
    }
}

static enum task_role role_of(const struct profile_path *path, const struct task_path *task,
                              GHashTable *callers)
{
    if (!task->kind || !(task->count > 0) || (task->still && !task->moved && path->sleep.need != NEED_TURN))
        return TASK_IDLES;
    if (!path->parked)
        return TASK_RUNS;
    switch (path->sleep.call) {
    case WAIT_SLEEP:
    case WAIT_CONNECTED:
        return TASK_DELAYED;
    case WAIT_POLL: /* it is for a reply if that function was seen to send a call */
        return g_hash_table_contains(callers, path->sleep.location) ? TASK_DELAYED : TASK_POLLS;
    case WAIT_THREAD:
    case WAIT_LOCK:
        return TASK_QUEUES;
    default:
        return TASK_IDLES;
    }
}

static void find_roles(struct tasks *tasks)
{
    g_autoptr(GHashTable) callers = g_hash_table_new(NULL, NULL);
    ptr_array_foreach(const struct profile_path, path, tasks->forecaster->paths)
        if (!path->parked && path->sleep.call == WAIT_CONNECTED)
            g_hash_table_add(callers, (void *)path->sleep.location);
    for (guint i = 0; i < tasks->forecaster->paths->len; i++) {
        tasks->paths[i].role = role_of(tasks_path(tasks, i), &tasks->paths[i], callers);
        tasks->paths[i].stands_for = i;
    }
}

static void join(const struct tasks *tasks, uint32_t *roots, GHashTable *firsts, const void *key,
                 uint32_t path)
{
    uint32_t first = GPOINTER_TO_UINT(g_hash_table_lookup(firsts, key));
    if (!first)
        g_hash_table_insert(firsts, (void *)key, GUINT_TO_POINTER(path + 1));
    else if (tasks_path(tasks, first - 1)->sleep.awaited == tasks_path(tasks, path)->sleep.awaited)
        roots[root_of(roots, path)] = root_of(roots, first - 1);
}

/* Tasks are in one queue if they wait at one place, or for one thing. The longest queues are kept. */
static void find_queues(struct tasks *tasks)
{
    guint count = tasks->forecaster->paths->len;
    auto_free uint32_t *roots = roots_new(count);
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL), objects = g_hash_table_new(NULL, NULL);
    uint32_t look = 0;
    array_foreach(const struct profile_parked, parked, tasks->sightings) {
        if (parked->look != look)
            g_hash_table_remove_all(objects);
        look = parked->look;
        const struct profile_path *path = tasks_path(tasks, parked->path);
        if (tasks->paths[parked->path].role != TASK_QUEUES)
            continue;
        join(tasks, roots, places, tasks_own_frame(path, 0), parked->path);
        if (parked->object || path->sleep.need >= NEED_TURN)
            join(tasks, roots, objects, pair_key(path->sleep.need, parked->object), parked->path);
    }
    g_autoptr(GHashTable) sums = sums_new();
    for (guint i = 0; i < count; i++)
        if (tasks->paths[i].role == TASK_QUEUES)
            sums_add(sums, &roots[root_of(roots, i)], tasks->paths[i].count);
    g_autoptr(GArray) longest = sums_shares(sums);
    for (; tasks->queue_count < MIN(longest->len, TASKS_MOST_QUEUES); tasks->queue_count++) {
        const uint32_t *root = g_array_index(longest, struct portion, tasks->queue_count).key;
        struct task_queue *queue = &tasks->queues[tasks->queue_count];
        *queue = (struct task_queue){1U << tasks->queue_count, *root, .waiting = sums_get(sums, root)};
        for (guint i = 0; i < count; i++) {
            if (root_of(roots, i) != *root)
                continue;
            tasks->paths[i].queue = tasks->queue_count + 1;
            queue->path = tasks->paths[i].count > tasks->paths[queue->path].count ? i : queue->path;
        }
    }
}

static void forget_holders(struct tasks *tasks, struct task_queue *queue)
{
    for (guint i = 0; i < tasks->forecaster->paths->len; i++)
        tasks->paths[i].holds &= ~queue->bit;
    *queue = (struct task_queue){queue->bit, queue->path, queue->waiting, queue->contended, .seats = 1};
}

static bool awaits_work(const struct tasks *tasks, const struct task_queue *queue)
{
    return tasks_path(tasks, queue->path)->sleep.need == NEED_ITEM && !queue->own_objects &&
           (queue->worker || !queue->held);
}

/* A worker that waits for its next job waits for nobody, and no more does anyone in a service. A wait on an
 * object of its own that no task explains is for a timer, or for something outside. */
static void settle_queues(struct tasks *tasks)
{
    g_autoptr(GHashTable) workers = g_hash_table_new(NULL, NULL);
    for (struct task_queue *queue = tasks->queues; queue < tasks->queues + tasks->queue_count; queue++) {
        holders_find(tasks, queue);
        if (queue->worker && !awaits_work(tasks, queue))
            g_hash_table_add(workers, (void *)queue->worker);
    }
    for (struct task_queue *queue = tasks->queues; queue < tasks->queues + tasks->queue_count; queue++) {
        bool idle = awaits_work(tasks, queue) &&
                    (tasks_service(tasks) || g_hash_table_contains(workers, tasks->paths[queue->path].kind));
        bool delayed = queue->own_objects && !queue->held && !queue->limits;
        if (!idle && !delayed)
            continue;
        forget_holders(tasks, queue);
        queue->waiting = 0;
        for (struct task_path *path = tasks->paths; path < tasks->paths + tasks->forecaster->paths->len;
             path++) {
            if (path->queue != queue - tasks->queues + 1U)
                continue;
            path->role = idle ? TASK_IDLES : TASK_DELAYED;
            path->queue = 0;
        }
    }
}

static bool serves_requests(const struct profile_path *path)
{
    for (size_t i = 0; i < G_N_ELEMENTS(servers); i++)
        if (parked_within(path, servers[i], G_MAXUINT))
            return true;
    return false;
}

/* Then they are a service, even if most CPU time goes to something else, such as compiling. */
static bool handlers_wait(const struct tasks *tasks)
{
    double count = 0;
    for (guint i = 0; i < tasks->forecaster->paths->len; i++)
        if (tasks->paths[i].role != TASK_IDLES && serves_requests(tasks_path(tasks, i)))
            count += tasks->paths[i].count;
    return count >= 1;
}

/* The kinds whose rounds are the work: a service's handlers, or else those with many samples or a queue. */
static GHashTable *find_drivers(const struct tasks *tasks)
{
    GHashTable *drivers = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) samples = sums_new();
    double own_samples = 0;
    for (guint i = 0; i < tasks->forecaster->paths->len; i++) {
        const struct profile_path *path = tasks_path(tasks, i);
        const char *kind = tasks->paths[i].kind;
        sums_add(samples, kind, path->samples);
        own_samples += kind ? path->samples : 0;
        if (kind && tasks_service(tasks) && !g_hash_table_contains(drivers, kind) && serves_requests(path))
            g_hash_table_add(drivers, (void *)kind);
    }
    if (g_hash_table_size(drivers))
        return drivers;
    for (guint i = 0; i < tasks->forecaster->paths->len; i++) {
        const struct task_path *path = &tasks->paths[i];
        bool queues = path->queue && tasks->queues[path->queue - 1].sure > 0 &&
                      !awaits_work(tasks, &tasks->queues[path->queue - 1]) &&
                      (!tasks->queues[path->queue - 1].stalls || tasks->queues[path->queue - 1].path == i);
        if (path->kind && !g_str_has_prefix(path->kind, "runtime.") &&
            (queues || sums_get(samples, path->kind) > WORK_SHARE * own_samples))
            g_hash_table_add(drivers, (void *)path->kind);
    }
    for (const struct task_queue *queue = tasks->queues; queue < tasks->queues + tasks->queue_count; queue++)
        if (g_hash_table_contains(drivers, tasks->paths[queue->path].kind))
            g_hash_table_remove(drivers, queue->worker);
    return drivers;
}

/* Those who serve a queue count for as many as wait for their work to end. */
static void weigh(struct tasks *tasks, GHashTable *drivers)
{
    struct task_path *end = tasks->paths + tasks->forecaster->paths->len;
    for (int depth = 0; depth <= MOST_NESTED; depth++) {
        for (struct task_path *path = tasks->paths; path < end; path++) {
            path->weight = g_hash_table_contains(drivers, path->kind);
            for (const struct task_queue *queue = tasks->queues; queue < tasks->queues + tasks->queue_count;
                 queue++) {
                if (!(path->holds & queue->bit) || g_hash_table_contains(drivers, path->kind))
                    continue;
                path->weight += queue->weight * queue->served / queue->held;
                path->stands_for =
                    queue->weight > 0 ? tasks->paths[queue->path].stands_for : path->stands_for;
            }
        }
        for (struct task_queue *queue = tasks->queues; queue < tasks->queues + tasks->queue_count; queue++)
            queue->weight = 0;
        for (const struct task_path *path = tasks->paths; path < end; path++)
            if (path->queue)
                tasks->queues[path->queue - 1].weight +=
                    path->weight * path->count / tasks->queues[path->queue - 1].waiting;
    }
}

/* Whether it has samples of tasks whose waits it does not know. One that knows no commands is from before
 * goroutines were looked at, and keeps the answers that it had. */
static bool lacks_looks(const struct profile_recording *recording)
{
    ptr_array_foreach(const struct profile_path, path, recording->paths)
        if (!recording->looks && path->samples > 0 &&
            (parked_within(path, "jdk.internal.vm.Continuation.*", G_MAXUINT) ||
             parked_within(path, "java.lang.VirtualThread*", G_MAXUINT) ||
             (recording->commands->len && parked_within(path, "runtime.goexit*", G_MAXUINT))))
            return true;
    return false;
}

/* A few tasks at work among very many that idle may never be drawn. */
static bool draws_missed(const struct tasks *tasks, GHashTable *drivers)
{
    double moves = 0, drawn = 0;
    array_foreach(const struct profile_parked, parked, tasks->sightings) {
        drawn += parked->weight > 1;
        moves += parked->state != TASK_STILL && parked->state != TASK_UNSEEN &&
                 g_hash_table_contains(drivers, tasks->paths[parked->path].kind);
    }
    return drawn && moves < FEW_MOVES;
}

/* The sockets may have timed a call already. */
static void note_waits(const struct tasks *tasks, struct forecaster *forecaster)
{
    g_autoptr(GHashTable) timed = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < forecaster->paths->len; i++)
        if (forecaster->waited[i].ns > 0 && tasks_path(tasks, i)->sleep.call == WAIT_CONNECTED)
            g_hash_table_add(timed, (void *)tasks_path(tasks, i)->sleep.location);
    for (guint i = 0; i < forecaster->paths->len; i++) {
        const struct profile_path *path = tasks_path(tasks, i);
        const struct task_path *task = &tasks->paths[i];
        const struct task_queue *queue = task->queue ? &tasks->queues[task->queue - 1] : NULL;
        bool is_call = path->sleep.call == WAIT_CONNECTED || path->sleep.call == WAIT_POLL;
        bool counts = task->weight > 0 || task->holds;
        if (task->role == TASK_QUEUES)
            counts = path->sleep.call == WAIT_LOCK || (queue && queue->limits && !queue->worker);
        if (path->sleep.location && !forecaster->waited[i].ns && task->role != TASK_IDLES && counts &&
            !(is_call && g_hash_table_contains(timed, path->sleep.location)))
            forecaster->waited[i].ns = task->count * NS_PER_S;
    }
}

static bool set_the_pace(const struct tasks *tasks)
{
    bool delayed = false, accepts = false;
    for (guint i = 0; i < tasks->forecaster->paths->len; i++) {
        delayed |= tasks->paths[i].role == TASK_DELAYED && tasks->paths[i].weight > 0;
        accepts |= tasks_path(tasks, i)->parked > 0 && tasks_path(tasks, i)->sleep.call == WAIT_ACCEPTED;
    }
    for (const struct task_queue *queue = tasks->queues; queue < tasks->queues + tasks->queue_count; queue++)
        if (queue->weight > 0 && queue->limits && queue->contended > ALWAYS &&
            queue->waiting > queue->served + 1)
            return true;
        else
            delayed |= queue->weight > 0 && queue->held > 0;
    return delayed && !accepts;
}

struct tasks *tasks_new(struct forecaster *forecaster)
{
    double replayed_ns = 0;
    bool hidden = false;
    array_foreach(const struct replayable, run, forecaster->runs) {
        hidden |= lacks_looks(run->run->recording);
        if (run->run->recording->looks || lacks_looks(run->run->recording))
            replayed_ns += replayable_facts(run)->replayed_ns;
    }
    if (!replayed_ns)
        return NULL;
    struct tasks *tasks = g_new(struct tasks, 1);
    *tasks = (struct tasks){.forecaster = forecaster,
                            .paths = g_new0(struct task_path, forecaster->paths->len + 1),
                            .sightings = g_array_new(false, false, sizeof(struct profile_parked))};
    array_foreach(const struct replayable, run, forecaster->runs)
        if (run->run->recording->looks || lacks_looks(run->run->recording))
            count_run(tasks, run, replayable_facts(run)->replayed_ns / replayed_ns);
    find_kinds(tasks);
    find_roles(tasks);
    tasks->serves = forecaster->service && (!forecaster->service->job || handlers_wait(tasks));
    find_queues(tasks);
    settle_queues(tasks);
    g_autoptr(GHashTable) drivers = find_drivers(tasks);
    weigh(tasks, drivers);
    note_waits(tasks, forecaster);
    tasks->limiting = set_the_pace(tasks);
    tasks->hidden = hidden || draws_missed(tasks, drivers);
    if (tasks->hidden && tasks->running < MOSTLY_BUSY * tasks->cpus)
        profile_warn(
            forecaster->profile, "unseen-tasks",
            "The recording does not show what the target's virtual threads or goroutines wait for, so those "
            "waits have no rows, and may be what sets the pace. The intervals allow for that. Virtual "
            "threads "
            "cannot be read under ZGC, nor a few at work among very many that idle.");
    return tasks;
}

void tasks_free(struct tasks *tasks)
{
    if (!tasks)
        return;
    g_free(tasks->paths);
    g_array_unref(tasks->sightings);
    g_free(tasks);
}
