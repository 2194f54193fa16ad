/* Takes from a slice what waking each other cost its threads. Those costs leave
 * the steps, because a replay decides anew who has to be woken. */
#include "model/graph/scene.h"
#include "model/replay/tunables.h"

#include <math.h>

static void accumulate(int32_t *changes, size_t count)
{
    for (size_t i = 1; i < count; i++)
        changes[i] += changes[i - 1];
}

static void add(struct sum *sum, double value)
{
    sum->total += value;
    sum->count++;
}

/* With few cases of its own, the nearest depths' count too. */
static float mean(const struct sum sums[DEPTHS], int depth)
{
    struct sum near = {0};
    for (int reach = 0; near.count < COST_MIN_CASES && reach < DEPTHS; reach++)
        for (int i = 0; i < DEPTHS; i++)
            if (abs(i - depth) == reach)
                near = (struct sum){near.total + sums[i].total, near.count + sums[i].count};
    return (float)(near.total / fmax(near.count, 1));
}

static void take_out(struct scene *scene, struct shares *shares, uint32_t index, float cost_ns)
{
    if (index == NO_STEP)
        return;
    struct step *step = &scene->script.steps[index];
    step->run_ns -= cost_ns;
    g_array_index(shares->sorts, struct sort, step->sort).run_ns -= cost_ns;
}

static int ascending(const void *left, const void *right)
{
    float a = *(const float *)left, b = *(const float *)right;
    return (a > b) - (a < b);
}

static float stall_limit(GArray *times)
{
    g_array_sort(times, ascending);
    return times->len < COST_MIN_CASES ? INFINITY
                                       : WAKE_STALL_RATIO * g_array_index(times, float, times->len * 9 / 10);
}

/* Beyond these, a hypervisor or an interrupt got in between. One such stall would decide a mean, which a
 * replay may then charge thousands of times. */
static struct wake_costs stall_limits(const struct scene *scene)
{
    g_autoptr(GArray) wakers = g_array_new(false, false, sizeof(float));
    g_autoptr(GArray) latencies = g_array_new(false, false, sizeof(float));
    for (uint32_t i = 0; i < scene->script.step_count; i++) {
        const struct step *step = &scene->script.steps[i];
        if (!step->message || scene->facts[i].event == NO_EVENT)
            continue;
        g_array_append_val(wakers, step->waker_ns);
        if (step->delay_ns > 0)
            g_array_append_val(latencies, step->delay_ns);
    }
    return (struct wake_costs){stall_limit(wakers), stall_limit(latencies)};
}

void wakes_measure(struct scene *scene, struct cast *cast)
{
    struct script *script = &scene->script;
    accumulate(scene->queued, scene->slice.events->len);
    accumulate(scene->running, scene->slice.events->len);
    capacity_measure(scene, cast->recording->cpus);

    struct wake_costs most = stall_limits(scene);
    struct sum quiet = {0}, wakers[DEPTHS] = {0}, latencies[DEPTHS] = {0};
    for (uint32_t i = 0; i < script->step_count; i++) {
        const struct step *step = &script->steps[i];
        struct sort *sort = &g_array_index(cast->shares.sorts, struct sort, step->sort);
        sort->run_ns += step->run_ns;
        sort->sampled_ns += step->run_ns;
        if (step->action == STEP_EMIT && scene->facts[i].socket && scene->facts[i].event == NO_EVENT)
            add(&quiet, fminf(step->waker_ns, most.waker_ns));
    }
    for (uint32_t i = 0; i < script->step_count; i++) {
        struct step *step = &script->steps[i];
        uint32_t event = scene->facts[i].event;
        if (step->message && step->action == STEP_WAIT && !scene->facts[i].socket) {
            take_out(scene, &cast->shares, step->next, script->sleep_ns);
            /* A stall is as foreign to the program as the recorder is, and part of the recording like it. */
            if (step->next != NO_STEP)
                script->steps[step->next].recorder_ns += fmaxf(step->delay_ns - most.latency_ns, 0);
        }
        if (!step->message || event == NO_EVENT)
            continue;
        /* Before the event, so without the thread that it wakes. */
        step->depth = sleep_depth(scene->queued[event - (event > 0)] < (int32_t)scene->capacity.cpus,
                                  scene->facts[i].ended_ns);
        /* The rest of a send takes this much longer than where it wakes nobody. */
        step->waker_ns =
            (float)fmax(fminf(step->waker_ns, most.waker_ns) - quiet.total / fmax(quiet.count, 1), 0);
        step->delay_ns = fminf(step->delay_ns, most.latency_ns);
        add(&wakers[step->depth], step->waker_ns);
        add(&latencies[step->depth], step->delay_ns);
        take_out(scene, &cast->shares, step->next, step->waker_ns);
    }
    for (int depth = 0; depth < DEPTHS; depth++)
        script->wakes[depth] = (struct wake_costs){mean(wakers, depth), mean(latencies, depth)};
    g_clear_pointer(&scene->queued, g_free);
    g_clear_pointer(&scene->running, g_free);
}
