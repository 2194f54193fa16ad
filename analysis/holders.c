#include "analysis/holders.h"

#include "analysis/handovers.h"

#include <math.h>

#define AT_ONCE_NS 50000 /* samples of two CPUs that lie so close show one moment */
#define MOST_MET 0.25    /* of the meetings that chance would bring. Holders have a few at the hand-over. */
#define MOST_HELD 1.05   /* one holder at a time, but for the error of counting */
#define MOST_PARTS 16
#define MOST_LEVELS 3 /* of callers, for a lock that outlasts the function that took it */
#define MOSTLY 0.5    /* a reading that explains less of the waiting is none */
#define STEADY 0.85   /* counts that vary more than this allows are those of no pool */

struct search {
    struct tasks *tasks;
    struct task_queue *queue;
    guint count;       /* of paths */
    double *waiting;   /* by look */
    double waited_in;  /* so many looks */
    double moved_in;   /* so many had one that had moved */
    double liveliness; /* of the waiters */
};

static bool waits_here(const struct search *search, uint32_t path)
{
    return search->tasks->paths[path].queue &&
           1U << (search->tasks->paths[path].queue - 1) == search->queue->bit;
}

/* Nobody waits for a task that stands still for much longer than they do. */
static bool may_hold(const struct search *search, uint32_t index)
{
    const struct task_path *path = &search->tasks->paths[index];
    return path->role != TASK_IDLES && !waits_here(search, index) && !(path->holds & search->queue->bit) &&
           path->moved + 1 >= search->liveliness / 2 * (path->moved + path->still);
}

static void hold(struct search *search, const bool *within)
{
    for (guint i = 0; i < search->count; i++) {
        struct task_path *path = &search->tasks->paths[i];
        search->queue->held += within[i] && !(path->holds & search->queue->bit) ? path->count : 0;
        path->holds |= within[i] ? search->queue->bit : 0;
    }
}

/* How many tasks are within a set of paths. */
struct census {
    double *seen; /* by look */
    double total, unlooked, variance;
};

static struct census census_of(const struct search *search, const bool *within)
{
    struct census census = {.seen = g_new0(double, search->tasks->looks)};
    array_foreach(const struct profile_parked, parked, search->tasks->sightings)
        if (within[parked->path] && parked->state != TASK_READY)
            census.seen[parked->look] += parked->weight;
    for (guint i = 0; i < search->count; i++) {
        const struct task_path *path = &search->tasks->paths[i];
        census.total += within[i] * path->count;
        census.variance += within[i] * path->variance;
        census.unlooked += within[i] && !tasks_path(search->tasks, i)->parked ? path->count : 0;
    }
    return census;
}

/* What tasks do at one line of the function in which others wait. */
struct place {
    const struct profile_frame *frame;
    int64_t line;
    double count;
    bool unlocks, looked;
};

/* Inlined code has lines of its own. */
static bool shares_lines(const struct profile_frame *a, const struct profile_frame *b)
{
    return a->function == b->function && a->file == b->file;
}

static int order_of(const struct profile_frame *a, const struct profile_frame *b)
{
    return shares_lines(a, b) ? ORDER(a->line, b->line) : ORDER(a->address, b->address);
}

static const struct profile_frame *frame_after(const struct profile_path *path,
                                               const struct profile_frame *taking, unsigned level)
{
    ptr_array_foreach(const struct profile_frame, frame, path->frames)
        if (tasks_compiled_in(frame) == tasks_compiled_in(taking))
            return order_of(frame, taking) >= (level > 0) ? frame : NULL;
    return NULL;
}

COMPARATOR(most_tasks_first, struct place, ORDER(b.unlocks, a.unlocks) ?: ORDER(b.count, a.count));
COMPARATOR(in_order_of_code, struct place,
           ORDER(a.line, b.line) ?: ORDER(a.frame->address, b.frame->address));

/* An inlined part gets the line of what lies just before it in memory. But the compiler moves code, so that
 * does not put it past an unlock. */
static void find_lines(GArray *parts, const struct profile_frame *taking)
{
    array_foreach(struct place, part, parts) {
        const struct profile_frame *before = taking;
        int64_t last_unlock = 0;
        array_foreach(const struct place, other, parts) {
            if (!shares_lines(other->frame, taking))
                continue;
            if (other->frame->address > before->address && other->frame->address < part->frame->address)
                before = other->frame;
            last_unlock = other->unlocks ? MAX(last_unlock, other->frame->line) : last_unlock;
        }
        part->line = shares_lines(part->frame, taking)
                         ? part->frame->line
                         : MIN(before->line, last_unlock ? last_unlock - 1 : INT64_MAX);
    }
}

/* Returns the parts after the place that takes the lock, in order. `frames` gets each path's. */
static GArray *list_parts(const struct search *search, const struct profile_frame *taking, unsigned level,
                          const struct profile_frame **frames)
{
    GArray *parts = g_array_new(false, false, sizeof(struct place));
    for (guint i = 0; i < search->count; i++) {
        const struct profile_path *path = tasks_path(search->tasks, i);
        const struct profile_frame *frame = waits_here(search, i) ? NULL : frame_after(path, taking, level);
        frames[i] = NULL;
        if (!frame)
            continue;
        guint at = 0;
        while (at < parts->len && order_of(g_array_index(parts, struct place, at).frame, frame))
            at++;
        if (at == parts->len)
            g_array_append_val(parts, (struct place){.frame = frame});
        struct place *part = &g_array_index(parts, struct place, at);
        guint depth;
        g_ptr_array_find(path->frames, frame, &depth);
        const char *callee =
            depth ? ((const struct profile_frame *)path->frames->pdata[depth - 1])->function : "";
        part->unlocks |=
            g_str_has_suffix(callee, "Mutex).unlockSlow") || g_str_has_suffix(callee, "Lock.unlock");
        if (!may_hold(search, i))
            continue;
        frames[i] = part->frame;
        part->count += search->tasks->paths[i].count;
        part->looked |= path->parked > 0;
    }
    g_array_sort(parts, most_tasks_first);
    find_lines(g_array_set_size(parts, MIN(parts->len, MOST_PARTS)), taking);
    g_array_sort(parts, in_order_of_code);
    return parts;
}

/* How often two tasks were within a set of paths at once, and how often they would be by chance. */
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
            bool apart =
                samples[i].time_ns != samples[j].time_ns; /* else they were moved to a slice's start */
            pairs += apart;
            meetings->seen += apart && hit && within[samples[j].stack - 1];
        }
    }
    meetings->by_chance += pairs * hits * hits / fmax(count * count, 1);
}

static struct meetings meetings_of(const struct tasks *tasks, const bool *within)
{
    struct meetings meetings = {0};
    double hits = 0, here = 0;
    uint32_t look = 0;
    array_foreach(const struct profile_parked, parked, tasks->sightings) {
        if (!within[parked->path] || parked->state == TASK_READY)
            continue;
        here = parked->look == look ? here : 0;
        look = parked->look;
        meetings.seen += here++;
        hits++;
    }
    meetings.by_chance = hits * hits / 2 / tasks->looks;
    array_foreach(const struct replayable, run, tasks->forecaster->runs)
        meet_running(run, within + run->first_path, &meetings);
    return meetings;
}

static void mark(const struct search *search, const struct profile_frame **frames, const struct place *part,
                 bool *within, bool value)
{
    for (guint i = 0; i < search->count; i++)
        within[i] = frames[i] == part->frame ? value : within[i];
}

/* Not if what is seen beyond `before` is far rarer while others wait than while none do. */
static bool is_there_when_wanted(const struct search *search, const double *seen, const double *before)
{
    double wanted = 0, all = 0;
    for (uint32_t i = 0; i < search->tasks->looks; i++) {
        all += seen[i] > before[i];
        wanted += seen[i] > before[i] && search->waiting[i] > 0;
    }
    return wanted + 2 >= MOSTLY * all * search->waited_in / search->tasks->looks;
}

/* A lock's holder is never two tasks at once. Looks can test that of any part; what only runs must also lie
 * before the last place that was seen to unlock. */
static void hold_alone(struct search *search, const GArray *parts, const struct profile_frame **frames)
{
    struct task_queue *queue = search->queue;
    g_autofree bool *within = g_new(bool, search->count);
    for (guint i = 0; i < search->count; i++)
        within[i] = search->tasks->paths[i].holds & queue->bit;
    const struct place *end = NULL;
    array_foreach(const struct place, part, parts)
        end = part->unlocks ? part : end;
    struct meetings before = meetings_of(search->tasks, within);
    g_autofree double *seen_before = census_of(search, within).seen;
    array_foreach(const struct place, part, parts) {
        if (!part->count || (end && part > end && !part->looked))
            continue;
        mark(search, frames, part, within, true);
        struct census census = census_of(search, within);
        bool wanted = is_there_when_wanted(search, census.seen, seen_before);
        struct meetings after = meetings_of(search->tasks, within);
        if (wanted && census.total <= MOST_HELD * queue->seats + 2 * sqrt(census.variance) &&
            (queue->seats > 1 ||
             after.seen - before.seen <= 1 + MOST_MET * (after.by_chance - before.by_chance))) {
            before = after;
            memcpy(seen_before, census.seen, search->tasks->looks * sizeof(double));
        } else {
            mark(search, frames, part, within, false);
        }
        g_free(census.seen);
    }
    hold(search, within);
}

/* A pool is full whenever some wait for it. Its holders are the first parts whose count is then steadiest. */
static void hold_seats(struct search *search, const GArray *parts, const struct profile_frame **frames)
{
    g_autofree bool *within = g_new0(bool, search->count), *best = NULL;
    double best_fit =
               tasks_path(search->tasks, search->queue->path)->sleep.need == NEED_SLOT ? MOSTLY : STEADY,
           best_seats = 0;
    array_foreach(const struct place, part, parts) {
        mark(search, frames, part, within, true);
        struct census census = census_of(search, within);
        double mean = census.unlooked, off = 0;
        for (uint32_t i = 0; i < search->tasks->looks; i++)
            mean += search->waiting[i] > 0 ? census.seen[i] / search->waited_in : 0;
        double seats = fmax(ceil(mean - (MOST_HELD - 1)), 1);
        for (uint32_t i = 0; i < search->tasks->looks; i++)
            off += search->waiting[i] > 0 ? fabs(census.seen[i] + census.unlooked - seats) / search->waited_in
                                          : 0;
        g_free(census.seen);
        if (1 - off / seats <= best_fit)
            continue;
        best_fit = 1 - off / seats;
        best_seats = seats;
        g_free(best);
        best = g_memdup2(within, search->count);
    }
    if (best)
        hold(search, best);
    search->queue->seats = fmax(search->queue->seats, best_seats);
}

static bool is_explained(const struct task_queue *queue)
{
    return queue->held >= MOSTLY * queue->contended * queue->seats;
}

/* The holders are in a function that takes it, past that place. */
static void search_takers(struct search *search,
                          void (*test)(struct search *, const GArray *, const struct profile_frame **))
{
    g_autofree const struct profile_frame **frames = g_new(const struct profile_frame *, search->count);
    g_autoptr(GHashTable) tried = g_hash_table_new(NULL, NULL);
    for (unsigned level = 0; level < MOST_LEVELS && !is_explained(search->queue); level++) {
        for (guint i = 0; i < search->count && g_hash_table_size(tried) < MOST_PARTS; i++) {
            const struct profile_frame *taking =
                waits_here(search, i) ? tasks_own_frame(tasks_path(search->tasks, i), level) : NULL;
            if (!taking || !g_hash_table_add(tried, (void *)taking))
                continue;
            g_autoptr(GArray) parts = list_parts(search, taking, level, frames);
            test(search, parts, frames);
        }
    }
    double variance = 0;
    for (guint i = 0; i < search->count; i++)
        variance += search->tasks->paths[i].holds & search->queue->bit ? search->tasks->paths[i].variance : 0;
    search->queue->sure =
        fmin((search->queue->held + sqrt(variance)) / (search->queue->contended * search->queue->seats), 1);
}

/* One that never has to wait itself, as a lone writer, is parked where it is only while others wait. */
static void search_elsewhere(struct search *search)
{
    const struct tasks *tasks = search->tasks;
    struct task_queue *queue = search->queue;
    g_autofree double *contrast = g_new0(double, search->count);
    g_autofree bool *within = g_new0(bool, search->count);
    double free_in = tasks->looks - search->waited_in, best = 0;
    array_foreach(const struct profile_parked, parked, tasks->sightings)
        if (parked->state != TASK_READY)
            contrast[parked->path] +=
                search->waiting[parked->look] > 0 ? 1 / search->waited_in : -1 / free_in;
    for (guint i = 0; i < search->count && free_in >= MOST_PARTS; i++) {
        within[i] = may_hold(search, i) && contrast[i] > MOSTLY && tasks->paths[i].count <= MOST_HELD;
        best = within[i] ? fmax(best, contrast[i]) : best;
    }
    if (!best)
        return;
    hold(search, within);
    queue->sure = fmin(best, 1);
}

/* Whether its holders are of other kinds than those that wait, and hardly wait themselves. */
static bool holders_keep_apart(const struct search *search)
{
    const struct task_path *paths = search->tasks->paths;
    g_autoptr(GHashTable) held = sums_new();
    for (guint i = 0; i < search->count; i++)
        sums_add(held, paths[i].kind, paths[i].holds & search->queue->bit ? paths[i].count : 0);
    double waiting = 0;
    for (guint i = 0; i < search->count; i++)
        waiting += waits_here(search, i) && sums_get(held, paths[i].kind) > search->queue->held / MOST_PARTS
                       ? paths[i].count
                       : 0;
    return search->queue->held > 0 &&
           waiting < (1 - MOSTLY) * fmin(search->queue->held, search->queue->waiting);
}

static bool is_busy(const struct search *search, uint32_t index)
{
    const struct profile_sleep *sleep = &tasks_path(search->tasks, index)->sleep;
    return may_hold(search, index) &&
           (search->tasks->paths[index].role != TASK_QUEUES || sleep->call == WAIT_LOCK ||
            sleep->need == NEED_SLOT || sleep->need == NEED_END);
}

/* The part of the waiting that a kind of worker explains: each waiter has one of its own, or none is idle.
 * One that runs less often than the waiters do explains less. */
static double explained_by(const struct search *search, const char *kind, double *seats, bool *idles)
{
    g_autofree bool *idle = g_new(bool, search->count);
    double busy = 0, moves = 1, explained = 0, all = 0;
    for (guint i = 0; i < search->count; i++) {
        const struct task_path *path = &search->tasks->paths[i];
        idle[i] = path->kind == kind && path->role == TASK_QUEUES && !is_busy(search, i);
        busy += path->kind == kind && is_busy(search, i) ? path->count : 0;
        if (path->kind == kind && path->role != TASK_IDLES)
            moves +=
                tasks_path(search->tasks, i)->parked > 0 ? path->moved : path->count * search->tasks->looks;
        *seats += path->kind == kind ? path->ready : 0;
    }
    struct census census = census_of(search, idle);
    *seats = fmax(ceil(*seats + busy + census.total - MOSTLY / 2), 1);
    *idles = census.total > 0;
    for (uint32_t i = 0; i < search->tasks->looks; i++) {
        explained +=
            census.seen[i] > 0 ? CLAMP(*seats - census.seen[i], 0, search->waiting[i]) : search->waiting[i];
        all += search->waiting[i];
    }
    g_free(census.seen);
    return explained / all * fmin(busy / search->queue->contended, 1) *
           (1 + fmin(moves / (search->moved_in + 1), 1)) / 2;
}

static void search_workers(struct search *search, enum task_need need)
{
    struct tasks *tasks = search->tasks;
    struct task_queue *queue = search->queue;
    g_autoptr(GHashTable) sums = sums_new();
    for (guint i = 0; i < search->count; i++)
        if (tasks->paths[i].kind && tasks->paths[i].kind != tasks->paths[queue->path].kind &&
            is_busy(search, i))
            sums_add(sums, tasks->paths[i].kind, tasks->paths[i].count);
    g_autoptr(GArray) kinds = sums_shares(sums);
    double best = MOSTLY, rival = 0;
    bool fixed = false;
    for (guint i = 0; i < MIN(kinds->len, MOST_PARTS); i++) {
        const char *kind = g_array_index(kinds, struct portion, i).key;
        double seats = 0;
        bool idles;
        double explained = explained_by(search, kind, &seats, &idles);
        rival = fmax(rival, queue->worker ? fmin(explained, best) : 0);
        if (explained <= best)
            continue;
        best = explained;
        queue->worker = kind;
        queue->seats = seats;
        fixed = idles;
    }
    if (!queue->worker)
        return;
    g_autofree bool *within = g_new(bool, search->count);
    for (guint i = 0; i < search->count; i++)
        within[i] = tasks->paths[i].kind == queue->worker && is_busy(search, i);
    hold(search, within);
    queue->served = need == NEED_ROOM ? 0 : fmin(queue->waiting, queue->held);
    /* Workers that are started for each job are never too few. */
    queue->limits = fixed || need == NEED_ROOM || queue->waiting > (1 + MOSTLY) * queue->held;
    /* Those that share a channel may be waiting for work from outside, beside a task that is always busy. */
    bool awaits = fixed || need != NEED_ITEM || queue->own_objects;
    queue->sure = awaits ? best * (1 - pow(rival / best, 4)) : 0;
}

/* Also how many locks there are, as where a map is sharded, and whether each task waits on its own object. */
static void count_waiters(struct search *search)
{
    const struct tasks *tasks = search->tasks;
    struct task_queue *queue = search->queue;
    g_autoptr(GHashTable) last_looks = g_hash_table_new(NULL, NULL); /* by object, plus 1 */
    double objects = 0, sightings = 0, moved = 0, still = 0, drawn = 0;
    uint32_t moved_look = UINT32_MAX;
    array_foreach(const struct profile_parked, parked, tasks->sightings) {
        if (!waits_here(search, parked->path) || parked->state == TASK_READY)
            continue;
        search->waited_in += !search->waiting[parked->look];
        search->waiting[parked->look] += parked->weight;
        void *object = GUINT_TO_POINTER(parked->object), *look = GUINT_TO_POINTER(parked->look + 1);
        objects += g_hash_table_lookup(last_looks, object) != look;
        g_hash_table_insert(last_looks, object, look);
        sightings++;
        moved += parked->state == TASK_MOVED;
        search->moved_in += parked->state == TASK_MOVED && moved_look != parked->look;
        moved_look = parked->state == TASK_MOVED ? parked->look : moved_look;
        still += parked->state == TASK_STILL;
        drawn += parked->weight > 1 ? parked->weight : 0;
    }
    search->liveliness = moved / fmax(moved + still, 1);
    queue->own_objects =
        g_hash_table_size(last_looks) > 1 + moved / 4 || 2 * objects > sightings + search->waited_in;
    /* Where a look drew only some tasks, it may have missed those that waited. */
    queue->contended = fmax(search->waited_in / tasks->looks, drawn / (drawn + tasks->looks));
    queue->seats = tasks_path(tasks, queue->path)->sleep.need == NEED_TURN
                       ? fmax(round(objects / search->waited_in), 1)
                       : 1;
}

void holders_find(struct tasks *tasks, struct task_queue *queue)
{
    g_autofree double *waiting = g_new0(double, tasks->looks);
    struct search search = {tasks, queue, tasks->forecaster->paths->len, waiting, 0, 0, 0};
    enum task_need need = tasks_path(tasks, queue->path)->sleep.need;
    count_waiters(&search);
    queue->limits = true;
    if (need == NEED_TURN) {
        search_takers(&search, hold_alone);
        if (!is_explained(queue))
            search_elsewhere(&search);
        queue->stalls = holders_keep_apart(&search);
        queue->limits = !queue->stalls;
        return;
    }
    /* A channel that all share may count the seats of a pool. */
    bool shared = !queue->own_objects && need != NEED_END;
    if (need != NEED_SLOT && (!shared || need == NEED_ROOM))
        search_workers(&search, need);
    if (!queue->worker && (need == NEED_SLOT || shared))
        search_takers(&search, hold_seats);
    if (!queue->held && need == NEED_ITEM && shared)
        search_workers(&search, need);
    queue->limits &= queue->held > 0 || need == NEED_SLOT;
}
