/* Sorts threads into kinds that do the same work, so that they can share their samples. A name does not
 * tell: the threads of one program often all have the same. */
#include "model/graph/stages.h"

/* Samples by function. */
struct tally {
    uint32_t id; /* of its thread, or of its kind */
    double total;
    GHashTable *counts;
};

static double tally_of(const struct tally *tally, const void *function)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(tally->counts, function));
}

static void tally_add(struct tally *tally, void *function, unsigned count)
{
    if (!tally->counts)
        tally->counts = g_hash_table_new(NULL, NULL);
    g_hash_table_insert(tally->counts, function,
                        GUINT_TO_POINTER((unsigned)tally_of(tally, function) + count));
    tally->total += count;
}

static void tally_clear(void *tally)
{
    g_clear_pointer(&((struct tally *)tally)->counts, g_hash_table_unref);
}

COMPARATOR(by_total, struct tally, ORDER(b.total, a.total));

/* The most sampled first. */
static GArray *tally_threads(const struct graph *graph)
{
    const struct recording *recording = graph->recording;
    GArray *threads =
        g_array_set_size(g_array_new(false, true, sizeof(struct tally)), recording->threads->len);
    g_array_set_clear_func(threads, tally_clear);
    for (guint i = 0; i < threads->len; i++)
        g_array_index(threads, struct tally, i).id = i;
    table_foreach(sample, &graph->samples)
        tally_add(&g_array_index(threads, struct tally, sample->thread),
                  GUINT_TO_POINTER(g_array_index(recording->stacks, uint32_t, sample->stack)), 1);
    g_array_sort(threads, by_total);
    return threads;
}

/* The part of the thread's samples that chance cannot explain, were it of this kind. */
static double foreign_part(const struct tally *thread, const struct tally *kind)
{
    double foreign = 0;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, thread->counts);
    for (gpointer function, count; g_hash_table_iter_next(&iterator, &function, &count);) {
        double expected = tally_of(kind, function) * thread->total / kind->total;
        foreign += fmax(GPOINTER_TO_UINT(count) - (expected + 3 * sqrt(2 * expected) + 1), 0);
    }
    return foreign / thread->total;
}

/* A group's first kind is that of its threads with few samples. */
static uint32_t join_kind(GArray *group, const struct tally *thread, uint32_t *kind_count)
{
    if (!group->len)
        g_array_append_val(group, ((struct tally){.id = (*kind_count)++}));
    if (thread->total < KIND_MIN_SAMPLES)
        return g_array_index(group, struct tally, 0).id;
    guint best = 0;
    double least = INFINITY;
    for (guint i = 1; i < group->len; i++) {
        double foreign = foreign_part(thread, &g_array_index(group, struct tally, i));
        best = foreign < least ? i : best;
        least = fmin(foreign, least);
    }
    if (least > KIND_MOST_FOREIGN && group->len < KINDS_PER_GROUP) {
        best = group->len;
        g_array_append_val(group, ((struct tally){.id = (*kind_count)++}));
    }
    struct tally *kind = &g_array_index(group, struct tally, best);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, thread->counts);
    for (gpointer function, count; g_hash_table_iter_next(&iterator, &function, &count);)
        tally_add(kind, function, GPOINTER_TO_UINT(count));
    return kind->id;
}

void kinds_find(struct graph *graph)
{
    const struct recording *recording = graph->recording;
    g_autoptr(GArray) threads = tally_threads(graph);
    g_autoptr(GHashTable) groups = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    for (guint i = 0; i < threads->len; i++) {
        const struct tally *tally = &g_array_index(threads, struct tally, i);
        const struct recorded_thread *thread =
            &g_array_index(recording->threads, struct recorded_thread, tally->id);
        void *key = GSIZE_TO_POINTER((size_t)thread->group * 2 + thread->role);
        GArray *group = g_hash_table_lookup(groups, key);
        if (!group) {
            group = g_array_new(false, false, sizeof(struct tally));
            g_array_set_clear_func(group, tally_clear);
            g_hash_table_insert(groups, key, group);
        }
        graph->threads.rows[tally->id].kind = join_kind(group, tally, &graph->kind_count);
    }
}
