#include "analysis/task_gains.h"

#include "analysis/handovers.h"
#include "analysis/served.h"
#include "analysis/task_flow.h"
#include "model/replay/tunables.h"

#include <math.h>

#define FEW_SAMPLES 5.0
#define QUEUE_DOUBT 0.4
#define MOST_OF_LATENCY 40 /* percent in waits of tasks, from which on a replay has no say */

struct task_gains {
    const struct tasks *tasks;
    const struct service *service;
    double clients;   /* the tasks of a service's round: its requests under way, and its clients that pause */
    bool closed;      /* those wait for their replies */
    double contended; /* the most of any queue that holds up the work */
    double say;       /* from 0 to 1: how much the tasks' waits matter */
    double unsettled; /* likewise: how much they may wait for, unknown to us */
    struct flow unchanged[FLOW_READINGS];
    struct headroom replayed; /* the service's, as the replay has it */
    double **shares;          /* by endpoint and path: its part of the tasks there */
};

static double between(double from, double to, double part)
{
    return from + (to - from) * CLAMP(part, 0, 1);
}

static double under_way(const struct endpoint *endpoint)
{
    return endpoint->per_second * endpoint->mean_ns / NS_PER_S;
}

static double samples_under(const struct tasks *tasks, const double *samples, const char *function)
{
    double sum = 0;
    for (guint i = 0; i < tasks->forecaster->paths->len; i++)
        for (guint j = 0; samples[i] > 0 && j < tasks_path(tasks, i)->frames->len; j++)
            if (((const struct profile_frame *)tasks_path(tasks, i)->frames->pdata[j])->function ==
                function) {
                sum += samples[i];
                break;
            }
    return sum;
}

/* A look does not tell a task's endpoint. That is one which waits much, and has samples in the function that
 * waits, or else in its callers. */
static double *shares_of(const struct tasks *tasks, const struct endpoint *endpoint)
{
    guint count = tasks->forecaster->paths->len;
    g_autofree double *samples = service_samples(tasks->forecaster, endpoint, NULL);
    g_autoptr(GHashTable) known = sums_new();
    double *shares = g_new0(double, count), all = FEW_SAMPLES;
    for (guint i = 0; i < count; i++)
        all += samples[i];
    for (guint i = 0; i < count; i++) {
        const struct profile_path *path = tasks_path(tasks, tasks->paths[i].stands_for);
        if (!path->sleep.location || !(tasks->paths[i].weight > 0)) {
            shares[i] = samples[i];
            continue;
        }
        double under = 1 / FEW_SAMPLES;
        const struct profile_frame *frame;
        for (unsigned level = 0; (frame = tasks_own_frame(path, level)) && level < FEW_SAMPLES; level++) {
            if (!g_hash_table_contains(known, frame->function))
                sums_add(known, frame->function, samples_under(tasks, samples, frame->function));
            under += sums_get(known, frame->function) / pow(FEW_SAMPLES, level);
        }
        shares[i] = under / all * endpoint->per_second * fmax(endpoint->mean_ns - endpoint->cpu_ns, 1);
    }
    return shares;
}

static void share_out(struct task_gains *gains)
{
    const GArray *endpoints = gains->service->endpoints;
    gains->shares = g_new0(double *, endpoints->len + 1);
    for (guint i = 0; i < endpoints->len; i++) {
        gains->shares[i] = shares_of(gains->tasks, &g_array_index(endpoints, struct endpoint, i));
        gains->clients += under_way(&g_array_index(endpoints, struct endpoint, i));
    }
    for (guint path = 0; path < gains->tasks->forecaster->paths->len; path++) {
        double all = 0;
        for (double **shares = gains->shares; *shares; shares++)
            all += (*shares)[path];
        for (double **shares = gains->shares; *shares && all > 0; shares++)
            (*shares)[path] /= all;
    }
    const struct group *group = service_parts(gains->tasks->forecaster)->groups->pdata[0];
    gains->closed = group->written.traffic.clients > 0 || gains->tasks->limiting;
    gains->clients += group->written.traffic.clients ? group->written.pausing : 0;
}

static void weigh_waits(struct task_gains *gains)
{
    const struct tasks *tasks = gains->tasks;
    double running = 1e-9, waiting = 0, unknown = 0;
    for (guint i = 0; i < tasks->forecaster->paths->len; i++) {
        const struct task_path *path = &tasks->paths[i];
        double count = path->weight * path->count;
        running += path->role == TASK_RUNS ? count : 0;
        waiting += path->role == TASK_DELAYED ? count : 0;
        unknown += (path->role == TASK_POLLS && !path->holds && !gains->service) ||
                           (path->role == TASK_QUEUES && !path->queue)
                       ? count
                       : 0;
    }
    for (const struct task_queue *queue = tasks->queues; queue < tasks->queues + tasks->queue_count;
         queue++) {
        double count = queue->weight * (queue->waiting - queue->served),
               contended = queue->contended * fmin(count, 1);
        waiting += queue->limits || queue->stalls ? count : 0;
        unknown += queue->weight * queue->waiting * (1 - queue->sure) * !queue->limits;
        gains->contended = fmax(gains->contended, queue->limits ? contended : 0);
        gains->unsettled = fmax(gains->unsettled, queue->limits ? contended * (1 - queue->sure) : 0);
    }
    double idle = fmax(1 - tasks->running / tasks->cpus, 0);
    gains->say = fmin(2 * fmax(gains->contended, waiting / (waiting + running)), 1);
    gains->unsettled =
        fmax(gains->unsettled, idle * (tasks->hidden ? 2 : unknown / (unknown + waiting + running)));
    gains->unsettled = fmin(gains->unsettled, 1);
}

static const char *limit_in_words(const struct tasks *tasks, unsigned index)
{
    if (index == FLOW_CPUS)
        return tasks->cpus > 1 ? "the CPUs" : "the CPU";
    const struct task_queue *queue = &tasks->queues[index];
    const struct profile_sleep *sleep = &tasks_path(tasks, queue->path)->sleep;
    g_autofree char *words =
        queue->worker && queue->seats > 1
            ? g_strdup_printf("the %.0f tasks that run %s", queue->seats, queue->worker)
        : queue->worker ? g_strconcat("the one task that runs ", queue->worker, NULL)
        : sleep->need == NEED_TURN
            ? g_strdup_printf("the lock that %s takes", sleep->location->function)
            : g_strdup_printf("the %.0f slots that %s waits for", queue->seats, sleep->location->function);
    return g_intern_string(words);
}

/* A replay takes a long queue of tasks for one of threads, so the longer that is, the less it has to say. */
static struct headroom headroom_of(const struct task_gains *gains, const struct flow *flow,
                                   struct headroom replayed)
{
    double rate = gains->service->per_second;
    struct flow without_cpus = *flow;
    without_cpus.queues[FLOW_CPUS].limits = false;
    unsigned limit = FLOW_CPUS;
    double most = rate * fmax(flow_pace(&without_cpus, INFINITY, &limit), 1);
    double cpus = rate / flow->queues[FLOW_CPUS].full,
           other = between(replayed.per_second, cpus, gains->contended);
    if (most >= other && gains->contended < 0.5)
        return replayed;
    double found = fmin(most, other),
           reach = hypot(FORECAST_REACH,
                         2 * sqrt((1 - fmin(rate / found, 1)) * found / rate / gains->tasks->looks));
    return (struct headroom){found, fmax(found * (1 - reach), rate), found * (1 + reach),
                             limit_in_words(gains->tasks, most < other ? limit : FLOW_CPUS), 0};
}

struct task_gains *task_gains_new(struct forecaster *forecaster)
{
    if (!forecaster->tasks)
        return NULL;
    struct task_gains *gains = g_new(struct task_gains, 1);
    *gains = (struct task_gains){
        .tasks = forecaster->tasks, .service = tasks_service(forecaster->tasks), .closed = true};
    if (gains->service)
        share_out(gains);
    weigh_waits(gains);
    for (int i = 0; i < FLOW_READINGS; i++)
        gains->unchanged[i] = flow_of(gains->tasks, NULL, NULL, i, gains->clients);
    if (gains->service) {
        gains->replayed = gains->service->headroom;
        forecaster->service->headroom = headroom_of(gains, gains->unchanged, gains->replayed);
    }
    return gains;
}

void task_gains_free(struct task_gains *gains)
{
    for (double **shares = gains ? gains->shares : NULL; shares && *shares; shares++)
        g_free(*shares);
    g_free(gains ? gains->shares : NULL);
    g_free(gains);
}

/* One question, in each reading. */
struct asking {
    const struct task_gains *gains;
    const double *saved; /* by path */
    double doubt;        /* of a gain, as a part of it */
    double utmost;       /* the gain if all waited for the changed tasks */
    bool loaded;         /* with another load */
    bool foreign;        /* the change is in another tier, for whose reply any of them may wait */
    struct flow flows[FLOW_READINGS];
    double paces[FLOW_READINGS];
    double shorter[FLOW_READINGS][FLOW_QUEUES]; /* each queue, for the same work */
};

static void find_doubts(struct asking *asking, double most)
{
    const struct tasks *tasks = asking->gains->tasks;
    g_autoptr(GHashTable) at_work = sums_new();
    double saved = 0, variance = 0;
    for (guint i = 0; i < tasks->forecaster->paths->len; i++)
        if (tasks->paths[i].role != TASK_IDLES && tasks->paths[i].role != TASK_QUEUES)
            sums_add(at_work, tasks->paths[i].kind, tasks->paths[i].count);
    for (guint i = 0; i < tasks->forecaster->paths->len; i++) {
        const struct task_path *path = &tasks->paths[i];
        const double *kind = asking->saved[i] > 0 && path->role != TASK_QUEUES
                                 ? g_hash_table_lookup(at_work, path->kind)
                                 : NULL;
        saved += asking->saved[i] * path->count;
        asking->foreign |= asking->saved[i] > 0 && !path->count && tasks_path(tasks, i)->samples > 0;
        /* Of a lock that is always held, only the holders' shares can be wrong. */
        const struct task_queue *held = path->holds ? &tasks->queues[__builtin_ctz(path->holds)] : NULL;
        variance += asking->saved[i] * asking->saved[i] * path->variance *
                    (held && held->limits ? fmax(1 - held->contended * path->count / held->held, 0) : 1);
        if (path->role != TASK_IDLES || !tasks_path(tasks, i)->parked)
            asking->utmost += asking->saved[i] * path->count /
                              (kind && !tasks->hidden      ? fmax(*kind, 1)
                               : path->role == TASK_QUEUES ? INFINITY
                                                           : 1);
    }
    asking->doubt = hypot(fmin(2 * sqrt(variance) / (saved + 1e-9), 1), FORECAST_REACH);
    asking->utmost = asking->foreign ? most : fmin(100 * asking->utmost, most);
}

static void solve(struct asking *asking, const struct inquiry *inquiry)
{
    const struct task_gains *gains = asking->gains;
    for (int i = 0; i < FLOW_READINGS; i++) {
        double before[FLOW_QUEUES], after[FLOW_QUEUES], round = flow_tasks(&gains->unchanged[i], 1, before);
        asking->flows[i] = flow_of(gains->tasks, asking->saved, inquiry, i, gains->clients);
        asking->paces[i] = inquiry->load ?: gains->closed ? flow_pace(&asking->flows[i], round, NULL) : 1;
        flow_tasks(&asking->flows[i], asking->paces[i], after);
        for (unsigned j = 0; j < FLOW_QUEUES; j++)
            asking->shorter[i][j] =
                asking->flows[i].queues[j].weight > 0
                    ? asking->flows[i].queues[j].weight * (before[j] - after[j] / asking->paces[i])
                    : 0;
    }
}

static struct estimate estimate_of(const double *readings, double doubt)
{
    double gain = readings[FLOW_LIKELY], reach = doubt * fabs(gain);
    double least = fmin(readings[FLOW_LEAST], readings[FLOW_MOST]),
           most = fmax(readings[FLOW_LEAST], readings[FLOW_MOST]);
    least = isfinite(least) ? least : gain - fabs(gain);
    return (struct estimate){fmin(gain, 99), gain - hypot(reach, fmax(gain - least, 0)),
                             fmin(gain + hypot(reach, fmax(most - gain, 0)), 100), 0};
}

static void correct_throughput(const struct asking *asking, struct estimate *estimate)
{
    double readings[FLOW_READINGS];
    for (int i = 0; i < FLOW_READINGS; i++)
        readings[i] = 100 * (1 - 1 / asking->paces[i]);
    *estimate = estimate_between(*estimate, estimate_of(readings, asking->doubt),
                                 asking->foreign ? 0 : asking->gains->say);
}

static void correct_capacity(const struct asking *asking, struct inquiry *inquiry, struct estimate *estimate)
{
    const struct task_gains *gains = asking->gains;
    double readings[FLOW_READINGS];
    struct headroom replayed = inquiry->headroom;
    bool same = true;
    for (int i = FLOW_READINGS; i-- > 0;) {
        struct headroom before = headroom_of(gains, &gains->unchanged[i], gains->replayed);
        inquiry->headroom = headroom_of(gains, &asking->flows[i], replayed);
        readings[i] = 100 * (1 - before.per_second / inquiry->headroom.per_second);
        same = before.limit == gains->replayed.limit && inquiry->headroom.limit == replayed.limit;
    }
    inquiry->overloaded = same ? inquiry->overloaded
                               : inquiry->load > 1 && inquiry->load * gains->service->per_second >=
                                                          inquiry->headroom.per_second;
    if ((gains->service->saturated || gains->tasks->limiting) && !inquiry->load && !inquiry->pool_count)
        correct_throughput(asking, estimate);
    else if (!same)
        *estimate = estimate_of(readings, asking->doubt);
}

/* The replay has what code and calls save, and keeps the waits of tasks as they were. */
static void correct_latency(const struct asking *asking, guint index, struct answer *answer)
{
    const struct task_gains *gains = asking->gains;
    const struct tasks *tasks = gains->tasks;
    const struct endpoint *endpoint = &g_array_index(gains->service->endpoints, struct endpoint, index);
    const double *shares = gains->shares[index];
    double each = 100 / under_way(endpoint), known = 0, naps = 0, napping = 0, queued = 0;
    for (guint i = 0; i < tasks->forecaster->paths->len; i++) {
        const struct task_path *path = &tasks->paths[i];
        double part = each * shares[i] * path->weight * path->count;
        bool hidden = path->role == TASK_DELAYED && tasks->forecaster->waited[i].ns > 0;
        napping += hidden ? part : 0;
        *(hidden ? &naps : &known) +=
            path->role == TASK_RUNS || path->role == TASK_DELAYED ? part * asking->saved[i] : 0;
    }
    double more[FLOW_READINGS], own[FLOW_READINGS];
    for (int i = 0; i < FLOW_READINGS; i++) {
        more[i] = naps;
        for (unsigned j = 0; j < tasks->queue_count; j++) {
            const struct task_queue *queue = &tasks->queues[j];
            more[i] += shares[queue->path] > 0 ? each * shares[queue->path] * asking->shorter[i][j] : 0;
            queued += i ? 0 : each * shares[queue->path] * queue->weight * (queue->waiting - queue->served);
        }
        own[i] = more[i] + known +
                 each * asking->shorter[i][FLOW_CPUS] * endpoint->per_second * endpoint->cpu_ns / NS_PER_S /
                     tasks->running;
    }
    double say = asking->foreign ? 0 : (queued + napping) / MOST_OF_LATENCY;
    /* A queue of random arrivals comes and goes, so its length is known only roughly. */
    double doubt = hypot(asking->doubt,
                         asking->loaded ? QUEUE_DOUBT : !gains->closed * QUEUE_DOUBT * fmin(queued / 100, 1));
    struct estimate added = estimate_of(more, doubt), alone = estimate_of(own, doubt);
    for (struct estimate *figure = &answer->gain; figure <= &answer->p50; figure++) {
        struct estimate sum = {figure->gain + added.gain, figure->low + added.low, figure->high + added.high,
                               0};
        sum = isfinite(sum.gain) ? estimate_between(sum, alone, fmin(say, 1)) : alone;
        double reach = figure == &answer->gain ? 0 : fabs(added.gain) / 4;
        *figure =
            (struct estimate){fmin(sum.gain, 99), fmin(sum.low - reach, 99), fmin(sum.high + reach, 100), 0};
    }
}

static bool arrivals_set(const struct tasks *tasks, const struct profile_point *point)
{
    const struct replayable *run = forecaster_run(tasks->forecaster, 0);
    guint index;
    return !tasks->limiting && g_ptr_array_find(run->run->recording->points, point, &index) &&
           !point->capacity && forecast_facts(run->forecast)->open[index];
}

static void widen(const struct asking *asking, double unsettled, struct estimate *estimate)
{
    if (!isfinite(estimate->gain))
        return;
    estimate->low = fmin(estimate->low, estimate->low * (1 - unsettled));
    estimate->high = fmax(estimate->high, between(estimate->high, asking->utmost, 2 * unsettled));
}

void task_gains_answer(const struct task_gains *gains, struct inquiry *inquiry)
{
    if (!gains)
        return;
    const struct forecaster *forecaster = gains->tasks->forecaster;
    g_autofree double *saved = g_new0(double, forecaster->paths->len);
    double most = 0;
    for (const struct faster *change = inquiry->changes; change < inquiry->changes + inquiry->count;
         change++) {
        most += change->speedup * (1 - most / 100);
        array_foreach(const uint32_t, path, change->subject->paths)
            saved[*path] += (1 - saved[*path]) * change->speedup / 100;
    }
    struct asking asking = {.gains = gains, .saved = saved, .loaded = inquiry->load};
    find_doubts(&asking, most);
    solve(&asking, inquiry);
    if (gains->service)
        correct_capacity(&asking, inquiry, &inquiry->answers[gains->service->point->index].gain);
    for (guint i = 0; gains->service && i < gains->service->endpoints->len; i++) {
        struct answer *answer =
            &inquiry->answers[g_array_index(gains->service->endpoints, struct endpoint, i).point->index];
        if (inquiry->overloaded)
            *answer = NO_ANSWER;
        else if (isfinite(answer->gain.gain) || inquiry->load)
            correct_latency(&asking, i, answer);
    }
    ptr_array_foreach(const struct profile_point, point, forecaster->profile->points.rows) {
        struct estimate *estimate = &inquiry->answers[point->index].gain;
        if (!isfinite(estimate->gain) || arrivals_set(gains->tasks, point))
            continue;
        bool corrected = gains->service || (!point->latency && !point->capacity);
        if (corrected && (!gains->service || (point->whole_work && gains->closed)))
            correct_throughput(&asking, estimate);
        double unsettled =
            corrected && !asking.foreign ? gains->unsettled : fmax(gains->unsettled, gains->say);
        /* Whatever sets the pace, a request is shorter for what it no longer does itself. */
        widen(&asking, gains->tasks->hidden && point->endpoint ? unsettled / 2 : unsettled, estimate);
    }
}
