/* Takes from a slice what waking each other by messages cost its threads. Those costs leave the steps,
 * because a replay decides anew who has to be woken. */
#include "model/graph/stages.h"

static void add(struct sum *sum, double value)
{
    sum->total += value;
    sum->count++;
}

/* With few cases of its own, the nearest depths' count too. */
static float mean(const struct sum sums[DEPTHS], int depth)
{
    struct sum near = {0};
    for (int reach = 0; near.count < MIN_CASES && reach < DEPTHS; reach++)
        for (int i = 0; i < DEPTHS; i++)
            if (abs(i - depth) == reach)
                near = (struct sum){near.total + sums[i].total, near.count + sums[i].count};
    return (float)(near.total / fmax(near.count, 1));
}

static void take_out(struct graph *graph, const struct graph_slice *slice, uint32_t index, float cost_ns)
{
    if (index == NO_STEP)
        return;
    step_at(slice, index)->run_ns -= cost_ns;
    graph->script.sorts.rows[step_at(slice, index)->sort].run_ns -= cost_ns;
}

static bool slept_for_message(const struct graph_slice *slice, uint32_t index)
{
    return step_at(slice, index)->message && step_at(slice, index)->action == STEP_WAIT &&
           facts_at(slice, index)->slept;
}

float stall_limit(doubles *times)
{
    table_sort(times, doubles_ascending);
    return times->count < MIN_CASES ? INFINITY
                                    : STALL_RATIO * (float)times->rows[(size_t)times->count * 9 / 10];
}

/* Beyond these, a hypervisor or an interrupt got in between. One such stall would decide a mean, which a
 * replay may then charge thousands of times. */
static struct wake_costs stall_limits(const struct graph_slice *slice, bool *woke)
{
    auto_free doubles wakers = {0};
    auto_free doubles latencies = {0};
    for (uint32_t i = 0; i < slice->facts.count; i++) {
        const struct step *step = step_at(slice, i);
        if (!slept_for_message(slice, i))
            continue;
        woke[step->link] = true;
        if (lane_of(slice, step->link)->thread)
            table_add(&wakers, step_at(slice, step->link)->waker_ns);
        if (step->delay_ns > 0)
            table_add(&latencies, step->delay_ns);
    }
    return (struct wake_costs){stall_limit(&wakers), stall_limit(&latencies)};
}

void wakes_measure(struct graph *graph, struct graph_slice *slice)
{
    auto_free bool *woke = zeroed(bool, slice->facts.count);
    struct wake_costs most = stall_limits(slice, woke);
    struct sum quiet = {0}, wakers[DEPTHS] = {0}, latencies[DEPTHS] = {0};
    for (uint32_t i = 0; i < slice->facts.count; i++)
        if (step_at(slice, i)->action == STEP_EMIT && step_at(slice, i)->message &&
            facts_at(slice, i)->socket && !woke[i])
            add(&quiet, fminf(step_at(slice, i)->waker_ns, most.waker_ns));
    for (uint32_t i = 0; i < slice->facts.count; i++) {
        if (!slept_for_message(slice, i))
            continue;
        const struct step *wait = step_at(slice, i);
        struct step *emit = step_at(slice, wait->link);
        take_out(graph, slice, wait->next, slice->script.sleep_ns);
        /* A stall is as foreign to the program as the recorder is, and part of the recording like it. */
        if (wait->next != NO_STEP)
            step_at(slice, wait->next)->recorder_ns += fmaxf(wait->delay_ns - most.latency_ns, 0);
        if (emit->depth < DEPTHS)
            continue;
        emit->depth = sleep_depth(facts_at(slice, i)->spare_cpu, facts_at(slice, i)->woken_ns);
        /* The rest of a send takes this much longer than where it wakes nobody. */
        emit->waker_ns =
            (float)fmax(fminf(emit->waker_ns, most.waker_ns) - quiet.total / fmax(quiet.count, 1), 0);
        emit->delay_ns = fminf(wait->delay_ns, most.latency_ns);
        add(&wakers[emit->depth], emit->waker_ns);
        add(&latencies[emit->depth], emit->delay_ns);
        take_out(graph, slice, emit->next, emit->waker_ns);
    }
    for (int depth = 0; depth < DEPTHS; depth++)
        slice->script.wakes[depth] = (struct wake_costs){mean(wakers, depth), mean(latencies, depth)};
}
