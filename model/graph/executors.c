/* Groups threads into executors, and learns how much progress each makes for its CPU time. */
#include "model/graph/stages.h"

/* The sleeps of one thread, or of one kind, at a place. */
struct spot {
    double slept_ns;
    uint32_t stack; /* the latest that is known */
};

typedef TABLE(struct spot) spots;

/* Only some sleeps have their stacks walked. The second round serves those before their place's first. */
static void complete_stacks(struct graph *graph)
{
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    auto_free spots all = {0};
    for (uint32_t i = 0; i < 2 * graph->slices.count; i++) {
        const struct graph_slice *slice = &graph->slices.rows[i % graph->slices.count];
        for (uint32_t j = 0; j < slice->facts.count; j++) {
            struct step_facts *facts = facts_at(slice, j);
            if (!facts->slept)
                continue;
            struct spot *spot =
                pair_row(&all, numbers, graph->threads.rows[lane_of(slice, j)->thread].kind, facts->to);
            spot->stack = facts->stack = facts->stack ?: spot->stack;
        }
    }
}

/* By thread, the place where it slept longest, or 0. Free it. */
static uint32_t *find_homes(const struct graph *graph)
{
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    auto_free spots all = {0};
    auto_free double *longest_ns = zeroed(double, graph->threads.count);
    uint32_t *homes = zeroed(uint32_t, graph->threads.count);
    table_foreach(slice, &graph->slices) {
        for (uint32_t i = 0; i < slice->facts.count; i++) {
            uint32_t thread = lane_of(slice, i)->thread, place = facts_at(slice, i)->to;
            /* A lane's last step tells where it then sleeps, if it is seen to sleep nowhere else. */
            bool last = lane_of(slice, i)->last_step == i;
            if (!place || !(facts_at(slice, i)->slept || last))
                continue;
            struct spot *spot = pair_row(&all, numbers, thread, place);
            spot->slept_ns +=
                last ? (double)(slice->length_ns - facts_at(slice, i)->at_ns) : step_at(slice, i)->slept_ns;
            homes[thread] = spot->slept_ns > longest_ns[thread] ? place : homes[thread];
            longest_ns[thread] = fmax(longest_ns[thread], spot->slept_ns);
        }
    }
    return homes;
}

static void add_progress(struct graph *graph, const graph_slices *slices, double *cpu_ns)
{
    table_foreach(slice, slices) {
        for (uint32_t i = 0; slice->probed && i < slice->lanes.count; i++) {
            struct executor *executor = graph_executor(graph, slice, i);
            cpu_ns[executor - graph->executors.rows] += slice->lanes.rows[i].cpu_ns;
            for (size_t j = 0; j < RECORDING_MAX_COUNTERS; j++)
                executor->rates[j] += slice->lanes.rows[i].progress[j];
        }
    }
}

/* By thread. One with too few samples to have a kind of its own goes with a namesake that sleeps at the same
 * place, if chance can explain that this has more. Free it. */
static uint32_t *find_kinds(const struct graph *graph, const uint32_t *homes)
{
    const struct recorded_thread *threads = (const void *)graph->recording->threads->data;
    auto_free double *samples = zeroed(double, graph->threads.count);
    table_foreach(sample, &graph->samples)
        samples[sample->thread]++;
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    auto_free TABLE(uint32_t) least = {0}; /* of those that have enough */
    for (uint32_t i = 1; i < graph->threads.count; i++) {
        uint32_t *namesake = pair_row(&least, numbers, threads[i].group, homes[i]);
        if (homes[i] && samples[i] >= KIND_MIN_SAMPLES && (!*namesake || samples[i] < samples[*namesake]))
            *namesake = i;
    }
    uint32_t *kinds = zeroed(uint32_t, graph->threads.count);
    for (uint32_t i = 1; i < graph->threads.count; i++) {
        uint32_t other = *pair_row(&least, numbers, threads[i].group, homes[i]);
        bool alike = other && samples[i] < KIND_MIN_SAMPLES && threads[i].role == threads[other].role &&
                     samples[other] - samples[i] < 3 * sqrt(samples[other] + samples[i]);
        kinds[i] = graph->threads.rows[alike ? other : i].kind;
    }
    return kinds;
}

void executors_find(struct graph *graph)
{
    complete_stacks(graph);
    auto_free uint32_t *homes = find_homes(graph);
    auto_free uint32_t *kinds = find_kinds(graph, homes);
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    /* Thread 0, which stands for all outside the recording, is alone in the first. */
    for (uint32_t i = 0; i < graph->threads.count; i++) {
        struct executor *executor = pair_row(&graph->executors, numbers, i ? kinds[i] : UINT32_MAX, homes[i]);
        executor->candidate =
            i && g_array_index(graph->recording->threads, struct recorded_thread, i).role == THREAD_CANDIDATE;
        graph->threads.rows[i].executor = executor - graph->executors.rows;
    }
    table_foreach(slice, &graph->slices)
        for (uint32_t i = 0; i < slice->lanes.count; i++)
            graph_executor(graph, slice, i)->cpu_ns += slice->lanes.rows[i].cpu_ns;
    auto_free double *probed_ns = zeroed(double, graph->executors.count);
    add_progress(graph, &graph->slices, probed_ns);
    add_progress(graph, &graph->counted, probed_ns);
    for (uint32_t i = 0; i < graph->executors.count; i++)
        for (size_t j = 0; j < RECORDING_MAX_COUNTERS; j++)
            graph->executors.rows[i].rates[j] /= probed_ns[i] + 1;
}

double graph_progress(const struct graph *graph, const struct graph_slice *slice, uint32_t lane, guint point)
{
    const struct recorded_point *rule =
        &g_array_index(graph->recording->points, struct recorded_point, point);
    const struct lane_facts *facts = &slice->lanes.rows[lane];
    const struct executor *executor = graph_executor(graph, slice, lane);
    if (rule->uncounted)
        return executor->part == PART_LEADS && executor->candidate ? facts->cpu_ns : 0;
    uint32_t counter = rule->counter + rule->latency;
    return slice->probed ? facts->progress[counter] : facts->cpu_ns * executor->rates[counter];
}
