#include "analysis/tasks.h"

#include "analysis/handovers.h"
#include "model/replay/tunables.h"

#include <math.h>

#define AT_ONCE_NS 50000 /* samples of two CPUs that lie so close show one moment */
#define MOST_MET                                                                                             \
    0.25 /* of the meetings that chance would bring. Looks take time, so holders seem to have some. */
#define MOST_HELD 1.05  /* one holder at a time, but for the error of counting */
#define MOST_PARTS 16   /* of a function, tried as holders of its lock */
#define MOSTLY_BUSY 0.8 /* of the CPUs. No wait can then cost much. */
#define WORK_SHARE 0.1  /* of the samples. A kind with fewer is in the background. */

static const struct profile_path *path_at(const struct forecaster *forecaster, uint32_t index)
{
    return forecaster->paths->pdata[index];
}

static const char *compiled_in(const struct profile_frame *frame)
{
    return frame->outer ?: frame->function;
}

/* Goroutines are of one kind if they started in one function. */
static const char *kind_of(const struct profile_path *path)
{
    for (guint i = path->frames->len; i-- > 0;) {
        const char *function = compiled_in(path->frames->pdata[i]);
        if (!g_str_has_prefix(function, "runtime.goexit") && !g_str_equal(function, PROFILE_CUT))
            return function;
    }
    return NULL;
}

static const struct profile_frame *own_frame(const struct profile_path *path)
{
    ptr_array_foreach(const struct profile_frame, frame, path->frames)
        if (frame->in_scope)
            return frame;
    return NULL;
}

static bool awaits_lock(const struct profile_path *path)
{
    return path->parked > 0 && path->sleep.call == WAIT_LOCK && own_frame(path);
}

static bool is_delay(const struct profile_path *path)
{
    return (path->sleep.call == WAIT_SLEEP || path->sleep.call == WAIT_CONNECTED) && own_frame(path);
}

/* What the path does within the function that takes the lock, after that place; or NULL. */
static const char *part_after(const struct profile_path *path, const struct profile_frame *taking)
{
    for (guint i = 0; i < path->frames->len && !awaits_lock(path); i++) {
        const struct profile_frame *frame = path->frames->pdata[i];
        if (compiled_in(frame) != compiled_in(taking))
            continue;
        bool same = frame->function == taking->function && frame->file == taking->file;
        if (same ? frame->line < taking->line : frame->address < taking->address)
            return NULL;
        return same && i ? compiled_in(path->frames->pdata[i - 1]) : frame->function;
    }
    return NULL;
}

bool tasks_hold_for(const struct forecaster *forecaster, uint32_t holder, uint32_t waiter)
{
    return forecaster->tasks && forecaster->tasks->holds[holder] &&
           awaits_lock(path_at(forecaster, waiter)) &&
           part_after(path_at(forecaster, holder), own_frame(path_at(forecaster, waiter)));
}

/* How often two goroutines were within a set of paths at once, and how often they would be by chance. */
struct meetings {
    double seen, by_chance;
};

static void meet_running(const struct replayable *run, const bool *within, struct meetings *meetings)
{
    const struct sample *samples = run->graph->samples.rows;
    double pairs = 0, hits = 0, count = run->graph->samples.count;
    for (uint32_t i = 0; i < run->graph->samples.count; i++) {
        bool hit = within[samples[i].stack - 1];
        hits += hit;
        for (uint32_t j = i;
             j-- > 0 && samples[i].time_ns - samples[j].time_ns < AT_ONCE_NS && i - j < RECORDING_MAX_CPUS;) {
            pairs++;
            meetings->seen += hit && within[samples[j].stack - 1];
        }
    }
    meetings->by_chance += pairs * hits * hits / fmax(count * count, 1);
}

static struct meetings meetings_of(const struct forecaster *forecaster, const bool *within)
{
    struct meetings meetings = {0};
    array_foreach(const struct replayable, run, forecaster->runs) {
        const struct profile_recording *recording = run->run->recording;
        double hits = 0, here = 0;
        uint32_t look = 0;
        array_foreach(const struct profile_parked, parked, recording->parked) {
            if (!within[run->first_path + parked->path - 1])
                continue;
            here = parked->look == look ? here : 0;
            look = parked->look;
            meetings.seen += here++;
            hits++;
        }
        meetings.by_chance += hits * hits / 2 / MAX(recording->looks, 1);
        meet_running(run, within + run->first_path, &meetings);
    }
    return meetings;
}

/* Go's mutex does not know its holder. But that is in a function that takes the lock, past that place, and it
 * is never two goroutines at once. */
static void find_holders(const struct forecaster *forecaster, struct tasks *tasks,
                         const struct profile_frame *taking)
{
    guint count = forecaster->paths->len;
    g_autofree const char **parts = g_new0(const char *, count);
    g_autoptr(GHashTable) sums = sums_new();
    for (guint i = 0; i < count; i++) {
        parts[i] = tasks->count[i] > 0 ? part_after(path_at(forecaster, i), taking) : NULL;
        if (parts[i])
            sums_add(sums, parts[i], tasks->count[i]);
    }
    g_autoptr(GArray) shares = sums_shares(sums);
    g_autofree bool *within = g_new0(bool, count);
    struct meetings before = {0};
    double held = 0;
    for (guint i = 0; i < MIN(shares->len, MOST_PARTS); i++) {
        const char *part = g_array_index(shares, struct portion, i).key;
        double more = *(double *)g_hash_table_lookup(sums, part);
        for (guint j = 0; j < count; j++)
            within[j] |= parts[j] == part;
        struct meetings after = meetings_of(forecaster, within);
        bool alone = held + more <= MOST_HELD &&
                     after.seen - before.seen <= MOST_MET * (after.by_chance - before.by_chance);
        before = alone ? after : before;
        held += alone * more;
        for (guint j = 0; j < count; j++) {
            within[j] &= alone || parts[j] != part;
            tasks->held += within[j] && !tasks->holds[j] ? tasks->count[j] : 0;
            tasks->holds[j] |= within[j];
        }
    }
}

static void count_run(const struct forecaster *forecaster, const struct replayable *run, struct tasks *tasks)
{
    const struct profile_recording *recording = run->run->recording;
    const struct script_facts *facts = replayable_facts(run);
    double part = facts->replayed_ns / forecaster->replayed_ns, looks = MAX(recording->looks, 1);
    ptr_array_foreach(const struct profile_path, path, recording->paths)
        tasks->count[run->first_path + path->id - 1] =
            part * (path->parked / looks + path->samples * facts->busy_cpus / fmax(recording->samples, 1));
    uint32_t counted = UINT32_MAX;
    double seen = 0, waiting = 0;
    array_foreach(const struct profile_parked, parked, recording->parked) {
        if (!awaits_lock(recording->paths->pdata[parked->path - 1]))
            continue;
        seen += parked->look != counted;
        waiting += parked->weight > 1 ? parked->weight : 0;
        counted = parked->look;
    }
    /* Where a look drew only some goroutines, it may have missed those that waited. */
    tasks->contended += part * fmax(seen / looks, waiting / (waiting + looks));
    tasks->busy += part * fmin(facts->busy_cpus / recording->model->cpus, 1);
    tasks->looks += recording->looks;
}

static double sum_of(GHashTable *sums, const void *key)
{
    const double *sum = g_hash_table_lookup(sums, key);
    return sum ? *sum : 0;
}

static void find_work(const struct forecaster *forecaster, struct tasks *tasks)
{
    g_autoptr(GHashTable) samples = sums_new();
    g_autoptr(GHashTable) at_work = sums_new();
    g_autoptr(GHashTable) holding = sums_new();
    double own_samples = 0;
    for (guint i = 0; i < forecaster->paths->len; i++) {
        const struct profile_path *path = path_at(forecaster, i);
        double own = own_frame(path) ? path->samples : 0;
        sums_add(samples, kind_of(path), own);
        own_samples += own;
        sums_add(holding, kind_of(path), tasks->holds[i] || awaits_lock(path));
        bool ready = path->parked > 0 && !path->sleep.awaited && own_frame(path);
        sums_add(at_work, kind_of(path), path->samples > 0 || ready || is_delay(path) ? tasks->count[i] : 0);
    }
    for (guint i = 0; i < forecaster->paths->len; i++) {
        const struct profile_path *path = path_at(forecaster, i);
        const char *kind = kind_of(path);
        tasks->queued += awaits_lock(path) ? tasks->count[i] : 0;
        tasks->served |= path->parked > 0 && path->sleep.call == WAIT_ACCEPTED;
        if (sum_of(samples, kind) <= WORK_SHARE * own_samples && sum_of(holding, kind) == 0)
            continue;
        bool waits = path->parked > 0 && own_frame(path) && !tasks->holds[i];
        tasks->peers[i] = path->samples > 0 || is_delay(path) || (waits && path->sleep.call == WAIT_POLL)
                              ? fmax(sum_of(at_work, kind), 1)
                              : 0;
        tasks->delayed |= waits && is_delay(path);
        tasks->handed |= waits && (path->sleep.call == WAIT_THREAD || path->sleep.call == WAIT_POLL);
    }
    tasks->limiting = tasks->contended > 0.5 || (tasks->delayed && !tasks->served);
}

/* Whether it has samples of tasks whose waits it does not know. One that knows no commands is from before
 * goroutines were looked at, and keeps the answers that it had. */
static bool hides_tasks(const struct profile_recording *recording)
{
    ptr_array_foreach(const struct profile_path, path, recording->paths)
        for (guint i = 0; path->samples > 0 && i < path->frames->len; i++) {
            const char *function = ((const struct profile_frame *)path->frames->pdata[i])->function;
            if (g_str_has_prefix(function, "jdk.internal.vm.Continuation.") ||
                g_str_has_prefix(function, "java.lang.VirtualThread") ||
                (!recording->looks && recording->commands->len &&
                 g_str_has_prefix(function, "runtime.goexit")))
                return true;
        }
    return false;
}

/* Any of the code may run in the one task that all others wait for. */
static void allow_for_hidden(const struct forecaster *forecaster, struct tasks *tasks)
{
    tasks->handed = true;
    for (guint i = 0; i < forecaster->paths->len; i++)
        tasks->peers[i] = path_at(forecaster, i)->samples > 0 ? 1 : tasks->peers[i];
    if (tasks->busy < MOSTLY_BUSY)
        profile_warn(
            forecaster->profile, "unseen-tasks",
            "The recording does not show what the target's virtual threads or goroutines wait for, so those "
            "waits have no rows, and may be what sets the pace. The intervals allow for that. To see them, "
            "record Java on ordinary threads.");
}

struct tasks *tasks_new(struct forecaster *forecaster)
{
    bool any = false, hidden = false;
    array_foreach(const struct replayable, run, forecaster->runs) {
        any |= run->run->recording->looks > 0;
        hidden |= hides_tasks(run->run->recording);
    }
    if (!any && !hidden)
        return NULL;
    guint count = forecaster->paths->len;
    struct tasks *tasks = g_new(struct tasks, 1);
    *tasks = (struct tasks){.count = g_new0(double, count + 1),
                            .holds = g_new0(bool, count + 1),
                            .peers = g_new0(double, count + 1)};
    array_foreach(const struct replayable, run, forecaster->runs)
        count_run(forecaster, run, tasks);
    g_autoptr(GHashTable) takings = g_hash_table_new(NULL, NULL);
    ptr_array_foreach(const struct profile_path, path, forecaster->paths)
        if (awaits_lock(path) && g_hash_table_add(takings, (void *)own_frame(path)))
            find_holders(forecaster, tasks, own_frame(path));
    find_work(forecaster, tasks);
    if (hidden)
        allow_for_hidden(forecaster, tasks);
    for (guint i = 0; i < count; i++)
        if (path_at(forecaster, i)->parked > 0 && path_at(forecaster, i)->sleep.awaited &&
            (tasks->holds[i] || tasks->peers[i] > 0 || awaits_lock(path_at(forecaster, i))))
            forecaster->waited[i].ns = tasks->count[i] * NS_PER_S;
    return tasks;
}

void tasks_free(struct tasks *tasks)
{
    if (!tasks)
        return;
    g_free(tasks->count);
    g_free(tasks->holds);
    g_free(tasks->peers);
    g_free(tasks);
}

/* The gain in percent, if one thing alone set the pace. */
struct bounds {
    double lock;   /* the lock that is waited for */
    double round;  /* the time that each task takes */
    double utmost; /* whichever kind of task, or lock, the change is in */
    double all;    /* if all time were in the change */
};

static struct bounds bounds_of(const struct forecaster *forecaster, const struct inquiry *inquiry)
{
    const struct tasks *tasks = forecaster->tasks;
    struct bounds bounds = {0};
    for (size_t i = 0; i < inquiry->count; i++) {
        double saved = inquiry->changes[i].speedup;
        bounds.all += saved * (1 - bounds.all / 100);
        array_foreach(const uint32_t, index, inquiry->changes[i].subject->paths) {
            const struct profile_path *path = path_at(forecaster, *index);
            double count = tasks->count[*index], peers = tasks->peers[*index];
            bool doubtful = path->parked > 0 && path->sleep.call == WAIT_POLL;
            if (tasks->holds[*index])
                bounds.lock += saved * count / fmax(tasks->held, tasks->contended);
            /* Without the lock, all that waited for it would work side by side. */
            if (awaits_lock(path))
                bounds.lock += saved * count / (tasks->queued + 1);
            bounds.round += peers > 0 && !doubtful ? saved * count / peers : 0;
            bounds.utmost += peers > 0 ? saved * count / (peers + doubtful * count) : 0;
        }
    }
    return (struct bounds){fmin(bounds.lock, bounds.all), fmin(bounds.round, bounds.all),
                           fmin(fmax(bounds.utmost, bounds.lock), bounds.all), bounds.all};
}

static double mix(double from, double to, double part)
{
    return from + (to - from) * fmin(part, 1);
}

/* The lock sets the pace while it is contended. Otherwise the threads do, or with idle CPUs the tasks' own
 * waits. The busier the CPUs, the less certain that is. */
static void correct(const struct tasks *tasks, struct bounds bounds, struct estimate *estimate)
{
    double busy = tasks->delayed ? tasks->busy : 1, unlocked = mix(bounds.round, estimate->gain, busy);
    unlocked = tasks->delayed ? fmax(unlocked, bounds.round) : unlocked;
    double gain = mix(unlocked, bounds.lock, tasks->contended), low = gain, high = gain;
    for (unsigned i = 0; i < 4; i++) {
        double other = mix(mix(bounds.round, estimate->gain, i & 1 ? 2 * busy : 2 * busy - fmin(2 * busy, 1)),
                           bounds.lock, tasks->contended * (i & 2 ? 1 : 1 - tasks->busy));
        low = fmin(low, other);
        high = fmax(high, other);
    }
    double share = fmax(bounds.lock, bounds.round) / fmax(bounds.all, 1);
    double reach = hypot(2 * bounds.all * sqrt(share * (1 - share) / tasks->looks), FORECAST_REACH * gain);
    double of_threads = busy * (1 - tasks->contended);
    *estimate =
        (struct estimate){gain, low - hypot(reach, of_threads * (estimate->gain - estimate->low)),
                          fmin(high + hypot(reach, of_threads * (estimate->high - estimate->gain)), 100), 0};
}

static bool arrivals_set(const struct forecaster *forecaster, const struct profile_point *point)
{
    const struct replayable *run = forecaster_run(forecaster, 0);
    guint index;
    return !forecaster->tasks->limiting && g_ptr_array_find(run->run->recording->points, point, &index) &&
           !point->capacity && forecast_facts(run->forecast)->open[index];
}

void tasks_answer(const struct forecaster *forecaster, struct inquiry *inquiry)
{
    const struct tasks *tasks = forecaster->tasks;
    if (!tasks)
        return;
    struct bounds bounds = bounds_of(forecaster, inquiry);
    /* What is left of the time cannot be less than the CPUs need. */
    double ceiling = inquiry->cpus ? 100 : 100 - tasks->busy * (100 - inquiry->cpu_saved.gain);
    struct bounds possible = {fmin(bounds.lock, ceiling), fmin(bounds.round, ceiling),
                              fmin(bounds.utmost, ceiling), bounds.all};
    ptr_array_foreach(const struct profile_point, point, forecaster->profile->points.rows) {
        struct estimate *estimate = &inquiry->answers[point->index].gain;
        if (!isfinite(estimate->gain) || arrivals_set(forecaster, point))
            continue;
        bool known = !point->latency && tasks->held >= tasks->contended / 3 &&
                     (tasks->limiting || (!point->capacity && !tasks->served));
        if (known && (tasks->contended > 0 || tasks->delayed))
            correct(tasks, possible, estimate);
        /* What the looks cannot settle may set the pace: a lock at any time, and other waits while a CPU is
         * free. */
        double unsettled = (known ? 0 : tasks->contended) + (tasks->handed || (tasks->delayed && !known)) *
                                                                (1 - tasks->busy) * (1 - tasks->contended);
        estimate->low = fmin(estimate->low, estimate->low * (1 - unsettled));
        estimate->high = fmax(
            estimate->high, mix(estimate->high, (point->latency ? bounds : possible).utmost, 2 * unsettled));
    }
}
