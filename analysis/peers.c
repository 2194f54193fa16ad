#include "analysis/peers.h"

#include "model/replay/outcome.h"

/* Of the time. A thread that sleeps less, and mostly has a CPU, can do no more. */
#define FULLY_AWAKE 0.9
#define MOSTLY_RUNNING 0.6

/* A peer that keeps step with the work and has no time to spare, or 0. */
static uint32_t busy_peer(const struct stage *stage, double replayed_ns)
{
    guint count = stage->cast.recording->threads->len;
    g_autofree double *awake_ns = g_new0(double, 2 * (size_t)count);
    double *cpu_ns = awake_ns + count;
    for (guint i = 0; i < stage->scenes->len; i++) {
        const struct scene *scene = &g_array_index(stage->scenes, struct scene, i);
        for (uint32_t j = 0; j < scene->script.strand_count; j++) {
            const struct strand_facts *strand = &scene->strands[j];
            if (strand->candidate || !scene->script.strands[j].lasts)
                continue;
            cpu_ns[strand->thread] += strand->cpu_ns;
            awake_ns[strand->thread] += (double)(scene->slice.end_ns - scene->slice.start_ns);
        }
        for (uint32_t j = 0; j < scene->script.step_count; j++)
            awake_ns[scene->strands[scene->facts[j].strand].thread] -= scene->facts[j].slept_ns;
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
        uint32_t thread =
            busy_peer(forecast_stage(run->forecast), forecast_facts(run->forecast)->replayed_ns);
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
