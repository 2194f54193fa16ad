/* Threads that take small jobs from one queue do so without an event. It shows in their samples: when one of
 * them is busy with something else, the others do more of the code that they all run. What one saves is then
 * saved by all. */
#include "model/graph/stages.h"

/* Steps of two threads of one name that ran side by side, but differ in sort. */
struct pairing {
    uint32_t sorts[2];
    uint32_t name;          /* a number for their name */
    GHashTable *samples[2]; /* by function */
};

typedef TABLE(struct pairing) pairings;

static void count_samples(const struct graph *graph, const struct step_facts *facts, GHashTable **samples)
{
    *samples = *samples ?: g_hash_table_new(NULL, NULL);
    for (uint32_t i = facts->last_sample; i != NO_SAMPLE; i = graph->samples.rows[i].before) {
        void *function =
            GUINT_TO_POINTER(g_array_index(graph->recording->stacks, uint32_t, graph->samples.rows[i].stack));
        g_hash_table_insert(*samples, function,
                            GSIZE_TO_POINTER(GPOINTER_TO_SIZE(g_hash_table_lookup(*samples, function)) + 1));
    }
}

static void find_pairings(const struct graph *graph, const struct graph_slice *slice, GHashTable *numbers,
                          GHashTable *names, pairings *all)
{
    g_autoptr(GHashTable) last_numbers = g_hash_table_new(NULL, NULL);
    auto_free TABLE(uint32_t) lasts = {0}; /* by name, the latest sampled step plus 1 */
    for (uint32_t i = 0; i < slice->facts.count; i++) {
        const struct step_facts *facts = facts_at(slice, i);
        if (!facts->sample_count)
            continue;
        uint32_t group =
            g_array_index(graph->recording->threads, struct recorded_thread, lane_of(slice, i)->thread).group;
        uint32_t *last = pair_row(&lasts, last_numbers, group, 0), other = *last - 1;
        *last = i + 1;
        if (other == NO_STEP || step_at(slice, other)->lane == step_at(slice, i)->lane ||
            (facts->before != NO_STEP && asleep_at(slice, other) <= facts_at(slice, facts->before)->at_ns))
            continue;
        const struct sort *sorts = graph->script.sorts.rows;
        uint32_t one = step_at(slice, other)->sort, two = step_at(slice, i)->sort;
        if (sorts[one].kind == sorts[two].kind &&
            MAX(facts->sample_count, facts_at(slice, other)->sample_count) < SORT_OWN_SAMPLES)
            continue;
        struct pairing *pairing = pair_row(all, numbers, MIN(one, two), MAX(one, two));
        pairing->name = pair_number(names, group, 0);
        pairing->sorts[one > two] = one;
        pairing->sorts[one <= two] = two;
        count_samples(graph, facts_at(slice, other), &pairing->samples[one > two]);
        count_samples(graph, facts, &pairing->samples[one <= two]);
    }
}

/* How many more samples the first has than the second: in code that both run, and in their own. */
struct difference {
    double common, own;
    double unmovable; /* their own, together */
};

static struct difference difference_of(const struct pairing *pairing)
{
    struct difference difference = {0};
    for (int side = 0; side < 2; side++) {
        GHashTableIter iterator;
        g_hash_table_iter_init(&iterator, pairing->samples[side]);
        for (void *function, *count; g_hash_table_iter_next(&iterator, &function, &count);) {
            bool common = g_hash_table_contains(pairing->samples[!side], function);
            *(common ? &difference.common : &difference.own) +=
                (side ? -1 : 1) * (double)GPOINTER_TO_SIZE(count);
            difference.unmovable += !common * (double)GPOINTER_TO_SIZE(count);
        }
    }
    return difference;
}

void queues_find(struct graph *graph)
{
    struct script *script = &graph->script;
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    auto_free pairings all = {0};
    table_foreach(slice, &graph->slices)
        find_pairings(graph, slice, numbers, names, &all);
    auto_free uint32_t *roots = roots_new(script->sorts.count);
    table_foreach(pairing, &all)
        roots[root_of(roots, pairing->sorts[0])] = root_of(roots, pairing->sorts[1]);
    auto_free struct sum *made_up = zeroed(struct sum, g_hash_table_size(names));
    table_foreach(pairing, &all) {
        struct difference difference = difference_of(pairing);
        struct sum *sum = &made_up[pairing->name];
        *sum = (struct sum){sum->total - difference.common * difference.own,
                            sum->count + difference.unmovable * difference.unmovable};
        g_hash_table_unref(pairing->samples[0]);
        g_hash_table_unref(pairing->samples[1]);
    }
    table_grow(&script->queues);
    table_foreach(pairing, &all) {
        struct sum sum = made_up[pairing->name];
        struct sort *root = &script->sorts.rows[root_of(roots, pairing->sorts[0])];
        if (!root->queue && sum.total > 0 && sum.count >= MIN_CASES * MIN_CASES)
            root->queue = table_add(&script->queues, (float)fmin(sum.total / sum.count, 1));
    }
    for (uint32_t i = 0; i < script->sorts.count; i++)
        script->sorts.rows[i].queue = script->sorts.rows[root_of(roots, i)].queue;
}
