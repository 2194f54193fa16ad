#include "analysis/peers.h"

/* Of the time. A thread that sleeps less, and mostly has a CPU, can do no more. */
#define FULLY_AWAKE 0.9
#define MOSTLY_RUNNING 0.6

/* A peer that keeps step with the work and has no time to spare, or 0. */
static uint32_t busy_peer(const struct graph *graph)
{
    uint32_t count = graph->threads.count;
    g_autofree double *awake_ns = g_new0(double, 2 * (size_t)count);
    double *cpu_ns = awake_ns + count, replayed_ns = graph->script.facts.replayed_ns;
    table_foreach(slice, &graph->slices) {
        for (uint32_t i = 0; i < slice->lanes.count; i++) {
            const struct lane_facts *lane = &slice->lanes.rows[i];
            if (lane->candidate || !slice->script.lanes.rows[i].lasts)
                continue;
            cpu_ns[lane->thread] += lane->cpu_ns;
            awake_ns[lane->thread] += (double)slice->length_ns;
        }
        table_foreach(step, &slice->script.steps)
            awake_ns[slice->lanes.rows[step->lane].thread] -= step->slept_ns;
    }
    uint32_t thread = count - 1;
    while (thread &&
           (awake_ns[thread] <= FULLY_AWAKE * replayed_ns || cpu_ns[thread] < MOSTLY_RUNNING * replayed_ns))
        thread--;
    return thread;
}

void peers_warn(const struct forecaster *forecaster)
{
    for (guint i = 0; i < forecaster->runs->len; i++) {
        const struct replayable *run = &g_array_index(forecaster->runs, struct replayable, i);
        uint32_t thread = busy_peer(run->graph);
        if (!thread)
            continue;
        const char *name = run->run->recording->thread_names->pdata[thread - 1];
        profile_warn(
            forecaster->profile, "busy-peer",
            "%s, outside the target, is busy all the time, so it limits what a faster target could bring. If "
            "it "
            "is the load generator, give it more threads or heavier requests; otherwise profile it too.",
            name ?: "A thread");
    }
}
