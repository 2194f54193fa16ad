/* Whoever wakes a lock's waiter has just released the lock. It has held it since the latest of three moments:
 * when that waiter fell asleep, when the lock was last released, and when its own wait for it ended. */
#include "analysis/handovers.h"

#define DOINGS 32 /* that are remembered of a thread */

GHashTable *sums_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

void sums_add(GHashTable *sums, const void *key, double amount)
{
    double *sum = g_hash_table_lookup(sums, key);
    if (!sum)
        g_hash_table_insert(sums, (void *)key, sum = g_new0(double, 1));
    *sum += amount;
}

static int largest_first(const void *left, const void *right)
{
    const struct portion *a = left, *b = right;
    return (a->percent < b->percent) - (a->percent > b->percent);
}

GArray *sums_shares(GHashTable *sums)
{
    GArray *shares = g_array_new(false, false, sizeof(struct portion));
    double total = 0;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, sums);
    for (gpointer key, sum; g_hash_table_iter_next(&iterator, &key, &sum);) {
        if (*(double *)sum <= 0)
            continue;
        total += *(double *)sum;
        g_array_append_val(shares, ((struct portion){key, *(double *)sum}));
    }
    for (guint i = 0; i < shares->len; i++)
        g_array_index(shares, struct portion, i).percent *= 100 / total;
    g_array_sort(shares, largest_first);
    return shares;
}

/* A sample, which has no length, or a sleep. */
struct doing {
    int64_t start_ns, end_ns;
    uint32_t path;
};

struct actor {
    int64_t since_ns; /* when it fell asleep */
    uint32_t asleep_at;
    size_t count;
    struct doing doings[DOINGS];
};

struct scan {
    const struct profile_recording *recording;
    const uint32_t *lock_of;
    struct handover *handovers;
    GHashTable *actors, *released_ns; /* by thread, and by lock */
    double sample_ns;                 /* the running that one sample stands for */
};

static struct actor *actor_of(const struct scan *scan, uint32_t thread)
{
    struct actor *actor = g_hash_table_lookup(scan->actors, GUINT_TO_POINTER(thread));
    if (!actor)
        g_hash_table_insert(scan->actors, GUINT_TO_POINTER(thread), actor = g_new0(struct actor, 1));
    return actor;
}

static bool is_candidate(const struct scan *scan, uint32_t thread)
{
    return g_array_index(scan->recording->model->threads, struct recorded_thread, thread).role ==
           THREAD_CANDIDATE;
}

static void add(GHashTable **sums, const void *key, double amount)
{
    *sums = *sums ?: sums_new();
    sums_add(*sums, key, amount);
}

static void blame_holder(struct scan *scan, const struct actor *waiter, const struct event *release)
{
    uint32_t lock = scan->lock_of[waiter->asleep_at - 1];
    const struct actor *holder = actor_of(scan, release->thread);
    int64_t released_ns =
        (int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(scan->released_ns, GUINT_TO_POINTER(lock)));
    int64_t since_ns = MAX(waiter->since_ns, released_ns);
    for (size_t back = 1; back <= MIN(holder->count, DOINGS); back++) {
        const struct doing *doing = &holder->doings[(holder->count - back) % DOINGS];
        if (doing->end_ns <= since_ns || scan->lock_of[doing->path - 1] == lock)
            break;
        add(&scan->handovers[waiter->asleep_at - 1].holders, scan->recording->paths->pdata[doing->path - 1],
            doing->start_ns == doing->end_ns ? scan->sample_ns
                                             : (double)(doing->end_ns - MAX(doing->start_ns, since_ns)));
    }
    g_hash_table_insert(scan->released_ns, GUINT_TO_POINTER(lock), GSIZE_TO_POINTER(release->time_ns));
}

static void sleep_ends(struct actor *actor, int64_t time_ns)
{
    if (actor->asleep_at && time_ns > actor->since_ns)
        actor->doings[actor->count++ % DOINGS] = (struct doing){actor->since_ns, time_ns, actor->asleep_at};
    actor->asleep_at = 0;
}

static void on_wake(struct scan *scan, const struct event *event)
{
    struct actor *woken = actor_of(scan, event->object);
    if (!woken->asleep_at)
        return;
    const char *name = scan->recording->thread_names->pdata[event->thread - 1];
    if (name && !is_candidate(scan, event->thread))
        add(&scan->handovers[woken->asleep_at - 1].wakers, name, (double)(event->time_ns - woken->since_ns));
    if (scan->lock_of[woken->asleep_at - 1])
        blame_holder(scan, woken, event);
    sleep_ends(woken, event->time_ns);
}

static void follow(struct scan *scan, const struct event *event)
{
    if (event->type == EVENT_WAKE) {
        on_wake(scan, event);
        return;
    }
    if (!is_candidate(scan, event->thread))
        return;
    struct actor *actor = actor_of(scan, event->thread);
    if (event->type == EVENT_ALARM || event->type == EVENT_RUN) {
        sleep_ends(actor, event->time_ns);
    } else if (event->type == EVENT_STOP && event->detail == STOP_DEAD) {
        g_hash_table_remove(scan->actors, GUINT_TO_POINTER(event->thread));
    } else if (event->type == EVENT_STOP) {
        actor->since_ns = event->time_ns;
        actor->asleep_at = event->object;
    } else if (event->type == EVENT_SAMPLE && event->object) {
        actor->doings[actor->count++ % DOINGS] =
            (struct doing){event->time_ns, event->time_ns, event->object};
    }
}

void handovers_find(const struct profile_recording *recording, const uint32_t *lock_of, double sample_ns,
                    struct handover *handovers)
{
    const GArray *slices = recording->model->slices;
    for (guint i = 0; i < slices->len; i++) {
        const struct slice *slice = &g_array_index(slices, struct slice, i);
        g_autoptr(GHashTable) actors = g_hash_table_new_full(NULL, NULL, NULL, g_free);
        g_autoptr(GHashTable) released_ns = g_hash_table_new(NULL, NULL);
        struct scan scan = {recording, lock_of, handovers, actors, released_ns, sample_ns};
        for (guint j = 0; slice->use == SLICE_REPLAYED && j < slice->events->len; j++)
            follow(&scan, &g_array_index(slice->events, struct event, j));
    }
}

void handover_clear(struct handover *handover)
{
    g_clear_pointer(&handover->wakers, g_hash_table_unref);
    g_clear_pointer(&handover->holders, g_hash_table_unref);
}
