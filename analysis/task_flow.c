#include "analysis/task_flow.h"

#include <math.h>

#define FULLEST 0.998
#define LEAST_QUEUED 0.01
#define MOST_NESTED 3
#define MOST_PACE 1e4
#define HALVINGS 40
#define CPU_DOUBT 0.05 /* no CPU is used to the last moment */

static double growth(double full, double seats)
{
    return full < 1 ? pow(full, sqrt(2 * (seats + 1))) / (1 - full) : INFINITY;
}

static struct flow_queue queue_of(const struct tasks *tasks, const struct task_queue *queue,
                                  const double *saved, enum flow_reading reading)
{
    struct flow_queue flow = {queue->waiting - queue->served, queue->weight, queue->seats,
                              .limits = queue->limits, .stalls = queue->stalls};
    double own = 0, own_saved = 0, variance = 0, relief = 0;
    for (guint i = 0; i < tasks->forecaster->paths->len; i++) {
        const struct task_path *path = &tasks->paths[i];
        double part = saved ? saved[i] * path->count : 0;
        relief += path->queue == queue - tasks->queues + 1U ? part / queue->waiting : 0;
        if (!(path->holds & queue->bit))
            continue;
        const struct task_queue *inner = path->queue ? &tasks->queues[path->queue - 1] : NULL;
        if (inner && inner->limits) {
            flow.nested[path->queue - 1] += path->count / (inner->waiting - inner->served + LEAST_QUEUED);
            continue;
        }
        own += path->count;
        own_saved += part;
        variance += path->variance;
    }
    /* While some wait, all seats are taken: by holders that lack a CPU, or for the hand-over. */
    double busy = queue->worker && queue->served > 0 && queue->waiting < queue->seats + 1
                      ? queue->held
                      : fmax(queue->held, queue->contended * queue->seats);
    double rest = busy - queue->held, chance = fmin(rest, 2 * sqrt(variance));
    double shrinking = chance + (rest - chance) * (double[FLOW_READINGS]){0.5, 0, 1}[reading];
    flow.was_full = fmin(busy / queue->seats, FULLEST);
    double each = busy > 0 ? flow.was_full / busy : 0;
    flow.full = each * (own + rest - (own > 0 ? own_saved * (1 + fmin(shrinking / own, 1)) : 0));
    for (unsigned i = 0; i < tasks->queue_count; i++)
        flow.nested[i] *= each;
    /* Its holder comes round sooner, unless it goes by the clock. */
    if (queue->stalls && own > 0)
        flow.queued *= (1 - own_saved / own) / (reading == FLOW_MOST ? 1 : 1 - fmin(own_saved, FULLEST));
    /* To wait less for the same holders is to hold it side by side. */
    if (relief > 0 && !own_saved) {
        bool gone = relief > FULLEST;
        flow.full *=
            1 - relief * (reading == FLOW_LEAST ? 0.5 : 1) * flow.queued / (flow.queued + flow.seats);
        flow.queued *= gone || !flow.limits ? 1 - relief : 1;
        flow.limits &= !gone;
    }
    return flow;
}

/* Tasks that are ready while CPUs idle show that the runtime uses fewer. */
static struct flow_queue cpus_of(const struct tasks *tasks, const struct inquiry *inquiry,
                                 enum flow_reading reading)
{
    double ready = 0, weighed = 0, left = inquiry ? 1 - inquiry->cpu_saved.gain / 100 : 1;
    for (guint i = 0; i < tasks->forecaster->paths->len; i++) {
        ready += tasks->paths[i].ready;
        weighed += tasks->paths[i].ready * tasks->paths[i].weight;
    }
    double busy = tasks->running + (reading == FLOW_MOST ? 0 : tasks->peers);
    double cpus =
        tasks->cpus -
        (reading == FLOW_LEAST ? fmin(tasks->outsiders + CPU_DOUBT * tasks->cpus, tasks->cpus / 2) : 0);
    double full =
        CLAMP(busy / cpus, pow(ready / (ready + 1), 2 * tasks->cpus) * (reading != FLOW_MOST), FULLEST);
    double more = inquiry && inquiry->cpus ? inquiry->cpus / tasks->cpus : 1;
    return (struct flow_queue){
        weighed,     1,
        tasks->cpus, full * (1 - (1 - left) * tasks->running / fmax(busy, 1e-9)) / more,
        full,        .limits = !inquiry || !inquiry->unthrottled};
}

struct flow flow_of(const struct tasks *tasks, const double *saved, const struct inquiry *inquiry,
                    enum flow_reading reading, double round)
{
    struct flow flow = {.tasks = tasks, .queues[FLOW_CPUS] = cpus_of(tasks, inquiry, reading)};
    double working = 0, gone = 0, stalled = 0, freed = 0, queued = flow.queues[FLOW_CPUS].queued;
    for (guint i = 0; i < tasks->forecaster->paths->len; i++) {
        const struct task_path *path = &tasks->paths[i];
        double count = path->role == TASK_IDLES || path->queue || (round && path->role == TASK_POLLS)
                           ? 0
                           : path->weight * path->count;
        working += count;
        gone +=
            saved && (path->role != TASK_POLLS || path->holds || reading == FLOW_MOST) ? count * saved[i] : 0;
    }
    for (unsigned i = 0; i < tasks->queue_count; i++) {
        flow.queues[i] = queue_of(tasks, &tasks->queues[i], saved, reading);
        queued += tasks->queues[i].weight * (tasks->queues[i].waiting - tasks->queues[i].served);
        if (tasks->queues[i].stalls) {
            stalled += tasks->queues[i].weight * tasks->queues[i].waiting;
            freed += tasks->queues[i].weight * (tasks->queues[i].waiting - flow.queues[i].queued);
        }
    }
    flow.working = fmax(working, round - queued) - gone;
    /* While a round stalls, it leaves the CPUs unused. */
    double unstalled = fmax(working + queued, round) - stalled,
           more = unstalled > 0 ? 1 + freed / unstalled : 1;
    flow.queues[FLOW_CPUS].full /= more;
    flow.queues[FLOW_CPUS].queued *= more;
    return flow;
}

double flow_tasks(const struct flow *flow, double pace, double *queued)
{
    double all = pace * flow->working;
    memset(queued, 0, FLOW_QUEUES * sizeof(*queued));
    for (int depth = 0; depth < MOST_NESTED; depth++) {
        for (unsigned i = 0; i < FLOW_QUEUES; i++) {
            const struct flow_queue *queue = &flow->queues[i];
            double full = pace * queue->full;
            for (unsigned j = 0; queue->limits && j < flow->tasks->queue_count; j++)
                full += queue->nested[j] > 0 ? queue->nested[j] * queued[j] : 0;
            queued[i] =
                queue->limits && queue->was_full > 0
                    ? growth(full, queue->seats) * fmax(queue->queued / growth(queue->was_full, queue->seats),
                                                        LEAST_QUEUED * (1 - queue->was_full))
                    : (queue->stalls ? 1 : pace) * queue->queued;
        }
    }
    for (unsigned i = 0; i < FLOW_QUEUES; i++)
        all += flow->queues[i].weight > 0 ? flow->queues[i].weight * queued[i] : 0;
    return all;
}

double flow_pace(const struct flow *flow, double round, unsigned *limit)
{
    double low = 1 / MOST_PACE, high = MOST_PACE, queued[FLOW_QUEUES];
    for (int i = 0; i < HALVINGS; i++) {
        double pace = sqrt(low * high);
        *(flow_tasks(flow, pace, queued) < round ? &low : &high) = pace;
    }
    flow_tasks(flow, high, queued);
    for (unsigned i = FLOW_QUEUES; limit && i-- > 0;)
        *limit = i == FLOW_CPUS || isinf(queued[i]) ? i : *limit;
    return low;
}
