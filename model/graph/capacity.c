/* How many threads run when so many are runnable. It is measured, and not the number of CPUs, since
 * outsiders and the scheduler's placements take some. A quota is a ceiling over that. */
#include "model/graph/scene.h"
#include "model/replay/tunables.h"

#include <math.h>

#define CAPACITY_SPARE 8 /* entries beyond twice the CPUs */
#define BISECTIONS 24

static struct capacity capacity_even(unsigned cpus, float usual, float quota)
{
    unsigned count = 2 * cpus + CAPACITY_SPARE;
    struct capacity capacity = {g_new(float, count), count, cpus, usual, quota};
    for (unsigned i = 0; i < count; i++)
        capacity.running[i] = usual * (float)MIN(i, cpus);
    return capacity;
}

/* The ceiling under which the threads get the CPU time that they got. */
static float find_quota(const struct capacity *capacity, const struct sum *seen, double used_ns)
{
    double low = 0, high = capacity->cpus;
    for (int round = 0; round < BISECTIONS; round++) {
        double middle = (low + high) / 2, got_ns = 0;
        for (unsigned i = 1; i < capacity->count; i++)
            got_ns += seen[i].count * fmin(capacity->running[i], middle);
        *(got_ns < used_ns ? &low : &high) = middle;
    }
    return (float)high;
}

void capacity_measure(struct scene *scene, unsigned cpus)
{
    const struct slice *slice = &scene->slice;
    size_t events = slice->events->len;
    for (size_t i = 0; i < events; i++)
        cpus = MAX(cpus, (unsigned)MAX(scene->running[i], 0));
    struct capacity *capacity = &scene->capacity;
    *capacity = capacity_even(CLAMP(cpus, 1, RECORDING_MAX_CPUS), 1, INFINITY);
    struct sum *seen = g_new0(struct sum, capacity->count);
    double used_ns = 0, offered_ns = 0;
    for (size_t i = 0; i < events; i++) {
        const struct event *event = &g_array_index(slice->events, struct event, i);
        double span_ns = (double)((i + 1 < events ? event[1].time_ns : slice->end_ns) - event->time_ns);
        unsigned runnable = CLAMP(scene->queued[i], 0, (int32_t)capacity->count - 1);
        unsigned most = MIN(runnable, capacity->cpus), running = CLAMP(scene->running[i], 0, (int32_t)most);
        seen[runnable].total += span_ns * running;
        seen[runnable].count += span_ns;
        used_ns += span_ns * running;
        offered_ns += span_ns * most;
    }
    scene->throttled_ns = fmax(fmin(slice->throttled_ns, offered_ns - used_ns), 0);
    scene->misplaced_ns = offered_ns - used_ns - scene->throttled_ns;
    double refunded = scene->throttled_ns / (offered_ns - used_ns + 1);
    double prior_ns = CAPACITY_PRIOR * (double)(slice->end_ns - slice->start_ns) + 1;
    capacity->usual = (float)((used_ns + scene->throttled_ns + 1) / (offered_ns + 1));
    for (unsigned i = 1; i < capacity->count; i++) {
        double most = MIN(i, capacity->cpus);
        double got_ns = seen[i].total + refunded * (most * seen[i].count - seen[i].total);
        capacity->running[i] =
            (float)((got_ns + prior_ns * capacity->usual * most) / (seen[i].count + prior_ns));
    }
    if (scene->throttled_ns > 0)
        capacity->quota = find_quota(capacity, seen, used_ns);
    g_free(seen);
}

struct capacity capacity_asked(const struct capacity *recorded, int more_cpus, bool unthrottled)
{
    struct capacity capacity = *recorded;
    if (more_cpus)
        capacity = capacity_even(CLAMP((int)recorded->cpus + more_cpus, 1, RECORDING_MAX_CPUS),
                                 recorded->usual, recorded->quota);
    else
        capacity.running = g_memdup2(recorded->running, recorded->count * sizeof(float));
    if (unthrottled)
        capacity.quota = INFINITY;
    return capacity;
}
