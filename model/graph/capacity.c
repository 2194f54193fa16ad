/* How many threads run when so many are runnable. It is measured, and not the number of CPUs, since
 * outsiders and the scheduler's placements take some. A quota is a ceiling over that. */
#include "model/graph/reader.h"

#define BISECTIONS 24

/* The ceiling under which the threads get the CPU time that they got. */
static double find_quota(const struct capacity *capacity, const struct sum *seen, double used_ns)
{
    double low = 0, high = capacity->cpus;
    for (int round = 0; round < BISECTIONS; round++) {
        double middle = (low + high) / 2, got_ns = 0;
        for (unsigned i = 1; i < capacity->running.count; i++)
            got_ns += seen[i].count * fmin(capacity->running.rows[i], middle);
        *(got_ns < used_ns ? &low : &high) = middle;
    }
    return high;
}

void capacity_measure(const struct reader *reader)
{
    const struct slice *slice = reader->recorded;
    struct graph_slice *measured = reader->slice;
    size_t events = slice->events->len;
    unsigned cpus = reader->graph->recording->cpus;
    for (size_t i = 0; i < events; i++) {
        reader->queued[i] += i ? reader->queued[i - 1] : 0;
        reader->running[i] += i ? reader->running[i - 1] : 0;
        cpus = MAX(cpus, (unsigned)MAX(reader->running[i], 0));
    }
    /* Before the event, so without the thread that it wakes. */
    table_foreach(wake, &reader->wakes)
        facts_at(measured, wake->step)->spare_cpu =
            reader->queued[wake->event - (wake->event > 0)] < (int32_t)cpus;
    struct capacity *capacity = &measured->script.capacity;
    *capacity = capacity_even(CLAMP(cpus, 1, RECORDING_MAX_CPUS), 1, INFINITY);
    struct sum *seen = g_new0(struct sum, capacity->running.count);
    double used_ns = 0, offered_ns = 0;
    for (size_t i = 0; i < events; i++) {
        const struct event *event = &g_array_index(slice->events, struct event, i);
        double span_ns = (double)((i + 1 < events ? event[1].time_ns : slice->end_ns) - event->time_ns);
        unsigned runnable = CLAMP(reader->queued[i], 0, (int32_t)capacity->running.count - 1);
        unsigned most = MIN(runnable, capacity->cpus), running = CLAMP(reader->running[i], 0, (int32_t)most);
        seen[runnable].total += span_ns * running;
        seen[runnable].count += span_ns;
        used_ns += span_ns * running;
        offered_ns += span_ns * most;
    }
    measured->idle_ns = seen[0].count;
    measured->throttled_ns = fmax(fmin(slice->throttled_ns, offered_ns - used_ns), 0);
    measured->misplaced_ns = offered_ns - used_ns - measured->throttled_ns;
    double refunded = measured->throttled_ns / (offered_ns - used_ns + 1);
    double prior_ns = CAPACITY_PRIOR * (double)(slice->end_ns - slice->start_ns) + 1;
    capacity->usual = (float)((used_ns + measured->throttled_ns + 1) / (offered_ns + 1));
    for (unsigned i = 1; i < capacity->running.count; i++) {
        double most = MIN(i, capacity->cpus);
        double got_ns = seen[i].total + refunded * (most * seen[i].count - seen[i].total);
        capacity->running.rows[i] =
            (float)((got_ns + prior_ns * capacity->usual * most) / (seen[i].count + prior_ns));
    }
    if (measured->throttled_ns > 0)
        capacity->quota = find_quota(capacity, seen, used_ns);
    g_free(seen);
}
