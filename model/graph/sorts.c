/* Gives each step its sort, and puts sorts together in bins that have samples enough to tell their shares. */
#include "model/graph/stages.h"
#include "model/graph/strays.h"

#define OWN_SORT 0x80000000 /* in place of a length */
#define LEVELS 4

/* Numbers for the kind, and then for each further part of what makes a sort: from, to and length. */
struct sort_key {
    uint32_t levels[LEVELS];
};

typedef TABLE(struct sort_key) sort_keys;

static sort_keys sort_steps(struct graph *graph)
{
    g_autoptr(GHashTable) origins = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) routes = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    sort_keys keys = {0};
    table_foreach(slice, &graph->slices) {
        for (uint32_t i = 0; i < slice->facts.count; i++) {
            struct step *step = step_at(slice, i);
            const struct step_facts *facts = facts_at(slice, i);
            uint32_t kind = graph->threads.rows[lane_of(slice, i)->thread].kind,
                     origin = pair_number(origins, kind, facts->from);
            uint32_t route = pair_number(routes, origin, facts->to);
            uint32_t length = step->run_ns < SORT_BY_LENGTH_NS
                                  ? 0
                                  : g_bit_storage((gulong)(step->run_ns / SORT_BY_LENGTH_NS));
            struct sort *sort =
                pair_row(&graph->script.sorts, numbers, route,
                         facts->sample_count >= SORT_OWN_SAMPLES ? OWN_SORT | keys.count : length);
            step->sort = sort - graph->script.sorts.rows;
            if (step->sort == keys.count)
                table_add(&keys, {kind, origin, route, step->sort});
            *sort =
                (struct sort){sort->run_ns + step->run_ns, sort->run_ns + step->run_ns, 0, kind, origin, 0};
            for (uint32_t j = facts->last_sample; j != NO_SAMPLE; j = graph->samples.rows[j].before)
                graph->samples.rows[j].sort = step->sort;
        }
    }
    return keys;
}

/* The CPU time that one sample stands for. */
static double sample_period_ns(const struct graph *graph)
{
    auto_free bool *sampled = zeroed(bool, graph->kind_count);
    double sampled_ns = 0, placed = 0;
    table_foreach(sample, &graph->samples) {
        placed += sample->sort != NO_SORT;
        sampled[graph->threads.rows[sample->thread].kind] = true;
    }
    table_foreach(sort, &graph->script.sorts)
        sampled_ns += sampled[sort->kind] * sort->sampled_ns;
    return sampled_ns / fmax(placed, 1);
}

/* Each round forgets one more part of the key. It goes by the samples that a bin can expect, since going by
 * those that it got would favour the lucky. */
static void fill_bins(struct script *script, const sort_keys *keys, double period_ns)
{
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    auto_free bool *settled = zeroed(bool, keys->count);
    for (unsigned level = LEVELS; level-- > 0;) {
        for (uint32_t i = 0; i < keys->count; i++) {
            if (settled[i])
                continue;
            struct bin *bin = pair_row(&script->bins, numbers, level, keys->rows[i].levels[level]);
            bin->sampled_ns += script->sorts.rows[i].sampled_ns;
            script->sorts.rows[i].bin = bin - script->bins.rows;
        }
        for (uint32_t i = 0; i < keys->count; i++)
            settled[i] = script->bins.rows[script->sorts.rows[i].bin].sampled_ns >= MIN_CASES * period_ns;
    }
}

COMPARATOR(by_stack, struct placed_sample, ORDER(a.stack, b.stack));

void sorts_find(struct graph *graph)
{
    struct script *script = &graph->script;
    auto_free sort_keys keys = sort_steps(graph);
    fill_bins(script, &keys, sample_period_ns(graph));
    auto_free placed_samples samples = {0};
    for (uint32_t i = 0; i < graph->samples.count; i++)
        samples_list(&samples, graph, i, graph->samples.rows[i].sort);
    samples_place_strays(&samples);
    table_sort(&samples, by_stack);
    table_foreach(sample, &samples) {
        if (sample->sort == NO_SORT)
            continue;
        table_add(&script->samples, script->sorts.rows[sample->sort].bin);
        script->bins.rows[script->sorts.rows[sample->sort].bin].samples++;
        script->stacks.rows[sample->stack + 1].first_sample++;
    }
    for (uint32_t i = 1; i < script->stacks.count; i++)
        script->stacks.rows[i].first_sample += script->stacks.rows[i - 1].first_sample;
}
