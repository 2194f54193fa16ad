#include "model/graph/stages.h"

static void describe_recording(struct graph *graph)
{
    const struct recording *recording = graph->recording;
    struct script *script = &graph->script;
    script->cpus = MIN(recording->cpus, RECORDING_MAX_CPUS);
    table_add(&script->sources, {TIMING_CLOSED, TIMING_CLOSED}, 0);
    table_add(&script->sources, {TIMING_INTERRUPTION, TIMING_INTERRUPTION}, 0);
    table_add(&script->sources, {TIMING_AT_ONCE, TIMING_AT_ONCE}, 0);
    table_fill(&graph->threads, recording->threads->len);
    table_fill(&script->stacks, recording->stacks->len + 1);
    for (guint i = 1; i < recording->stacks->len; i++) {
        script->stacks.rows[i].kernel = wait_call_at(recording, i) == WAIT_KERNEL;
        script->stacks.rows[i].spins = i < recording->spins->len && g_array_index(recording->spins, bool, i);
    }
}

static void add_up_points(struct graph *graph)
{
    const GArray *points = graph->recording->points;
    table_fill(&graph->script.points, points->len);
    for (guint i = 0; i < points->len; i++) {
        const struct recorded_point *rule = &g_array_index(points, struct recorded_point, i);
        struct script_point *point = &graph->script.points.rows[i];
        *point = (struct script_point){rule->latency, rule->uncounted, 0};
        table_foreach(slice, &graph->slices) {
            table_foreach(request, &slice->script.requests)
                point->count += request->point == i;
            for (uint32_t team = 0; !rule->latency && !rule->uncounted && team < slice->script.teams.count;
                 team++)
                point->count += slice->script.weights.rows[team * points->len + i];
        }
    }
}

static void add_up_times(struct graph *graph)
{
    struct script_facts *facts = &graph->script.facts;
    double cpu_ns = 0, target_ns = 0, misplaced_ns = 0, throttled_ns = 0, waking_ns = 0, wakes = 0;
    table_foreach(slice, &graph->slices) {
        misplaced_ns += slice->misplaced_ns;
        throttled_ns += slice->throttled_ns;
        table_foreach(step, &slice->script.steps)
            waking_ns += step->depth < DEPTHS ? step->waker_ns : 0;
        table_foreach(step, &slice->facts)
            wakes += step->slept && step->waker != NO_STEP && !step->spare_cpu;
        table_foreach(lane, &slice->lanes) {
            cpu_ns += lane->cpu_ns;
            target_ns += lane->candidate * lane->cpu_ns;
        }
    }
    facts->busy_cpus = target_ns / (facts->replayed_ns + 1);
    facts->waking = fmin(waking_ns / (target_ns + 1), 1);
    facts->crossing = wakes * graph->sample_cost_ns / (cpu_ns + 1);
    facts->misplaced = misplaced_ns / (cpu_ns + misplaced_ns + 1);
    facts->throttled = throttled_ns / (target_ns + throttled_ns + 1);
}

struct graph *graph_new(const struct recording *recording)
{
    struct graph *graph = g_new0(struct graph, 1);
    graph->recording = recording;
    describe_recording(graph);
    reader_read(graph);
    table_foreach(slice, &graph->slices) {
        graph->script.facts.replayed_ns += (double)slice->length_ns;
        requests_pair(graph, slice);
    }
    kinds_find(graph);
    executors_find(graph);
    visits_find(graph);
    parts_find(graph);
    clients_find(graph);
    timers_find(graph);
    sorts_find(graph);
    queues_find(graph);
    table_fill(&graph->script.slices, graph->slices.count);
    for (uint32_t i = 0; i < graph->slices.count; i++) {
        struct graph_slice *slice = &graph->slices.rows[i];
        holds_find(graph, slice);
        wakes_measure(graph, slice);
        waits_find(graph, slice);
        teams_find(graph, slice);
        commands_find(graph, slice);
        slots_find(graph, slice);
        tasks_cut(slice);
        graph->script.slices.rows[i] = slice->script;
    }
    if (recording->spins->len)
        spinning_find(graph);
    add_up_points(graph);
    add_up_times(graph);
    graph->script.whole = recording->whole && graph->slices.count == 1;
    return graph;
}

static void slices_clear(graph_slices *slices)
{
    table_foreach(slice, slices) {
        free(slice->facts.rows);
        free(slice->lanes.rows);
        free(slice->queueings.rows);
        free(slice->passes.rows);
        free(slice->transfers.rows);
        free(slice->parts.rows);
        g_hash_table_unref(slice->senders);
    }
    free(slices->rows);
}

void graph_free(struct graph *graph)
{
    if (!graph)
        return;
    table_foreach(slice, &graph->counted)
        script_slice_clear(&slice->script);
    script_clear(&graph->script);
    slices_clear(&graph->slices);
    slices_clear(&graph->counted);
    visits_clear(&graph->visits);
    free(graph->samples.rows);
    free(graph->threads.rows);
    free(graph->executors.rows);
    g_free(graph);
}
