/* Whoever wakes a lock's waiter has just released the lock. It has held it since the latest of three moments:
 * when that waiter fell asleep, when the lock was last released, and when its own wait for it ended. */
#include "analysis/handovers.h"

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

double sums_get(GHashTable *sums, const void *key)
{
    const double *sum = g_hash_table_lookup(sums, key);
    return sum ? *sum : 0;
}

COMPARATOR(largest_first, struct portion, ORDER(b.percent, a.percent));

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

struct scan {
    const struct replayable *run;
    const struct graph_slice *slice;
    const uint32_t *lock_of;
    struct handover *handovers;
    GHashTable *released_ns; /* by lock */
    double sample_ns;        /* the running that one sample stands for */
};

static void add(GHashTable **sums, const void *key, double amount)
{
    *sums = *sums ?: sums_new();
    sums_add(*sums, key, amount);
}

static void blame_holder(const struct scan *scan, const struct step_facts *wait, int64_t asleep_ns)
{
    const struct graph_slice *slice = scan->slice;
    const struct sample *samples = scan->run->graph->samples.rows;
    const GPtrArray *paths = scan->run->run->recording->paths;
    void *lock = GUINT_TO_POINTER(scan->lock_of[wait->stack - 1]);
    GHashTable **holders = &scan->handovers[wait->stack - 1].holders;
    int64_t since_ns =
        MAX(asleep_ns, (int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(scan->released_ns, lock)));
    for (uint32_t i = wait->waker; i != NO_STEP && slice->facts.rows[i].at_ns > since_ns;
         i = slice->facts.rows[i].before) {
        const struct step_facts *facts = &slice->facts.rows[i];
        if (facts->stack && GUINT_TO_POINTER(scan->lock_of[facts->stack - 1]) == lock)
            break;
        if (facts->stack)
            add(holders, paths->pdata[facts->stack - 1],
                MIN(slice->script.steps.rows[i].slept_ns, (double)(facts->at_ns - since_ns)));
        for (uint32_t j = facts->last_sample;
             j != NO_SAMPLE && samples[j].time_ns - slice->start_ns > since_ns; j = samples[j].before)
            add(holders, paths->pdata[samples[j].stack - 1], scan->sample_ns);
    }
    g_hash_table_insert(scan->released_ns, lock,
                        GSIZE_TO_POINTER(MAX(since_ns, slice->facts.rows[wait->waker].at_ns)));
}

void handovers_find(const struct replayable *run, const uint32_t *lock_of, double sample_ns,
                    struct handover *handovers)
{
    table_foreach(slice, &run->graph->slices) {
        g_autoptr(GHashTable) released_ns = g_hash_table_new(NULL, NULL);
        struct scan scan = {run, slice, lock_of, handovers, released_ns, sample_ns};
        const struct step *steps = slice->script.steps.rows;
        table_foreach(facts, &slice->facts) {
            if (!facts->stack || facts->waker == NO_STEP)
                continue;
            float slept_ns = steps[facts - slice->facts.rows].slept_ns;
            uint32_t waker = slice->lanes.rows[steps[facts->waker].lane].thread;
            if (facts->end == ENDED_BY_PEER && run->run->recording->thread_names->pdata[waker - 1])
                add(&handovers[facts->stack - 1].wakers, run->run->recording->thread_names->pdata[waker - 1],
                    slept_ns);
            if (lock_of[facts->stack - 1])
                blame_holder(&scan, facts, facts->at_ns - (int64_t)slept_ns);
        }
    }
}

void handover_clear(struct handover *handover)
{
    g_clear_pointer(&handover->wakers, g_hash_table_unref);
    g_clear_pointer(&handover->holders, g_hash_table_unref);
}
