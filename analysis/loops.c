#include "analysis/loops.h"

#include "analysis/handovers.h"
#include "analysis/timers.h"
#include "model/graph/stages.h"
#include "model/replay/tunables.h"

/* Counts are averages over the replayed time. */
struct loops {
    double *awaiting; /* by path, the tasks */
    double all_awaiting, ready;
    double threads, idle, running;
    double explained;    /* of the idle threads, those that a timer or a reply wakes next */
    double looks, timed; /* how many there were, and the tasks that they found */
    bool serves;
};

/* What one thread did in the replayed time. */
struct loop {
    double cpu_ns, idle_ns;
    double timed_ns, replied_ns; /* of the second, by what ended it */
    bool calls;
};

static void read_slice(const struct graph *graph, const struct graph_slice *slice, struct loop *threads)
{
    table_foreach(lane, &slice->lanes)
        threads[lane->thread].cpu_ns += lane->cpu_ns;
    for (uint32_t i = 0; i < slice->facts.count; i++) {
        const struct step_facts *facts = facts_at(slice, i);
        if (!facts->slept || wait_call_at(graph->recording, facts->stack) != WAIT_POLL)
            continue;
        struct loop *loop = &threads[lane_of(slice, i)->thread];
        float slept_ns = step_at(slice, i)->slept_ns;
        loop->idle_ns += slept_ns;
        loop->timed_ns += facts->end == ENDED_BY_TIMER ? slept_ns : 0;
    }
    table_foreach(facts, &slice->facts) {
        const struct step_facts *sleep = facts->before == NO_STEP ? NULL : facts_at(slice, facts->before);
        if (facts->socket && facts->receipt == RECEIPT_OTHER && sleep && sleep->slept &&
            sleep->end != ENDED_BY_TIMER && sleep->end != ENDED_BY_THREAD &&
            wait_call_at(graph->recording, sleep->stack) == WAIT_POLL)
            threads[lane_of(slice, facts->before)->thread].replied_ns +=
                step_at(slice, facts->before)->slept_ns;
    }
}

static bool is_busy_task(const struct profile_path *path, GHashTable *functions, double samples)
{
    ptr_array_foreach(const struct profile_frame, frame, path->frames) {
        const double *own = g_hash_table_lookup(functions, frame->function);
        if (own && *own >= TIMERS_OWN_SHARE * samples)
            return true;
    }
    return false;
}

/* A task that only ticks beside the work does not count, unless nothing else can set the pace. Returns
 * whether any did. */
static bool add_timers(struct loops *loops, const struct replayable *run, double part)
{
    const struct profile_recording *recording = run->run->recording;
    g_autoptr(GHashTable) functions = sums_new();
    ptr_array_foreach(const struct profile_path, path, recording->paths)
        timers_count_functions(functions, path, path->samples);
    bool any = false, alone = !run->graph->visits.visits.count && !run->graph->visits.loop_calls.count;
    for (int all = 0; all <= alone && !any; all++)
        ptr_array_foreach(const struct profile_path, path, recording->paths) {
            if (path->timers <= 0 || !(all || is_busy_task(path, functions, recording->samples)))
                continue;
            loops->awaiting[run->first_path + path->id - 1] = part * path->timers / recording->timer_looks;
            loops->timed += part * path->timers / recording->timer_looks;
            any = true;
        }
    loops->looks += recording->timer_looks;
    return any;
}

/* `waits` is by path, as in struct waited. */
static void add_run(struct loops *loops, const struct replayable *run, double all_ns, double *waits)
{
    const struct graph *graph = run->graph;
    auto_free struct loop *threads = zeroed(struct loop, graph->threads.count);
    table_foreach(slice, &graph->slices)
        read_slice(graph, slice, threads);
    table_foreach(call, &graph->visits.loop_calls) {
        if (!call->stack || threads[call->thread].idle_ns <= 0)
            continue;
        threads[call->thread].calls = true;
        waits[run->first_path + call->stack - 1] += NS_PER_S / all_ns;
        loops->awaiting[run->first_path + call->stack - 1] += call->took_ns / all_ns;
        loops->ready += call->unread_ns / all_ns;
    }
    bool timed = add_timers(loops, run, graph->script.facts.replayed_ns / all_ns);
    for (uint32_t i = 1; i < graph->threads.count; i++) {
        const struct loop *loop = &threads[i];
        const struct executor *executor = &graph->executors.rows[graph->threads.rows[i].executor];
        double explained_ns = timed * loop->timed_ns + loop->calls * loop->replied_ns;
        if (explained_ns <= 0 || !executor->candidate || executor->part == PART_BACKGROUND)
            continue;
        loops->threads += graph->script.facts.replayed_ns / all_ns;
        loops->idle += loop->idle_ns / all_ns;
        loops->running += loop->cpu_ns / all_ns;
        loops->explained += explained_ns / all_ns;
    }
    table_foreach(visit, &graph->visits.visits)
        loops->serves |= visit->candidate;
}

struct loops *loops_new(struct forecaster *forecaster)
{
    if (forecaster->tasks || (forecaster->service && !forecaster->service->job))
        return NULL;
    struct loops *loops = g_new(struct loops, 1);
    *loops = (struct loops){.awaiting = g_new0(double, forecaster->paths->len + 1)};
    g_autofree double *waits = g_new0(double, forecaster->paths->len + 1);
    double busy = 0;
    array_foreach(const struct replayable, run, forecaster->runs) {
        add_run(loops, run, forecaster->replayed_ns, waits);
        busy +=
            replayable_facts(run)->busy_cpus * replayable_facts(run)->replayed_ns / forecaster->replayed_ns;
    }
    if (loops->running <= ROUNDS_SHARE * busy) {
        loops_free(loops);
        return NULL;
    }
    for (guint i = 0; i < forecaster->paths->len; i++) {
        const struct profile_path *path = forecaster->paths->pdata[i];
        double ns = loops->awaiting[i] * NS_PER_S;
        loops->all_awaiting += loops->awaiting[i];
        if (ns > 0)
            forecaster->waited[i] =
                (struct waited){.waits = waits[i] ?: ns * path->timers / (path->timers_ns + 1), .ns = ns};
    }
    return loops;
}

void loops_free(struct loops *loops)
{
    if (loops)
        g_free(loops->awaiting);
    g_free(loops);
}

bool loops_set_pace(const struct forecaster *forecaster)
{
    const struct loops *loops = forecaster->loops;
    return loops && !loops->serves && loops->explained > ROUNDS_SHARE * loops->idle;
}

/* The gains in percent if all tasks run together and then await together, and if they are spread evenly. */
struct readings {
    double together, spread;
};

/* The loops' threads have so much less to do, and the tasks so much less to await. */
static struct readings readings_of(const struct loops *loops, double less_busy, double less_awaited)
{
    double busy = fmax(loops->threads - loops->idle, loops->running), active = busy + loops->ready;
    double faster = fmin(less_busy / busy, 1), shorter = less_awaited / loops->all_awaiting;
    double used = fmin(busy / loops->threads, 1);
    double round = (less_awaited + faster * active) / (loops->all_awaiting + active);
    return (struct readings){100 * (used * faster + (1 - used) * shorter),
                             100 * fmin(round, 1 - used * (1 - faster))};
}

static struct estimate estimate_of(const struct forecaster *forecaster, const struct inquiry *inquiry)
{
    const struct loops *loops = forecaster->loops;
    g_autofree double *saved = g_new0(double, forecaster->paths->len + 1);
    double less_awaited = 0, less_blocked = 0, most = 0;
    for (const struct faster *change = inquiry->changes; change < inquiry->changes + inquiry->count; change++)
        array_foreach(const uint32_t, path, change->subject->paths) {
            double part =
                subject_effect(change->subject) == RUNS_CODE ? 0 : (1 - saved[*path]) * change->speedup / 100;
            most = fmax(most, saved[*path] += part);
            *(loops->awaiting[*path] > 0 ? &less_awaited : &less_blocked) +=
                part * forecaster->waited[*path].ns / NS_PER_S;
        }
    /* Tasks may move in step, so a look counts once. */
    double share = fmin(less_awaited / (most * loops->all_awaiting + 1e-9), 1);
    double chance = 2 * most * loops->timed * sqrt(share * (1 - share) / fmax(loops->looks, 1));
    const double awaited[] = {less_awaited, fmax(less_awaited - chance, 0), less_awaited + chance};
    struct readings readings[3];
    const double cpu[] = {inquiry->cpu_saved.gain, inquiry->cpu_saved.low, inquiry->cpu_saved.high};
    for (int i = 0; i < 3; i++)
        readings[i] = readings_of(loops, fmax(cpu[i], 0) / 100 * loops->running + less_blocked, awaited[i]);
    return (struct estimate){(readings[0].together + readings[0].spread) / 2,
                             (1 - FORECAST_REACH) * fmin(readings[1].together, readings[1].spread),
                             fmin((1 + FORECAST_REACH) * fmax(readings[2].together, readings[2].spread), 100),
                             0};
}

static bool arrivals_set(const struct forecaster *forecaster, const struct profile_point *point)
{
    const struct replayable *run = forecaster_run(forecaster, 0);
    guint index;
    return !loops_set_pace(forecaster) && g_ptr_array_find(run->run->recording->points, point, &index) &&
           forecast_facts(run->forecast)->open[index];
}

void loops_answer(const struct forecaster *forecaster, struct inquiry *inquiry)
{
    const struct loops *loops = forecaster->loops;
    if (!loops || loops->all_awaiting <= 0 || inquiry->cpus || inquiry->unthrottled)
        return;
    struct estimate own = estimate_of(forecaster, inquiry);
    double known = loops->explained / loops->idle;
    ptr_array_foreach(const struct profile_point, point, forecaster->profile->points.rows) {
        struct estimate *gain = &inquiry->answers[point->index].gain;
        if (!isfinite(gain->gain) || point->endpoint || point->capacity ||
            (!point->latency && arrivals_set(forecaster, point)))
            continue;
        /* Nothing tells which of the awaits lie within a latency. */
        if (!point->latency)
            *gain = estimate_between(*gain, own, known);
        gain->high = fmax(gain->high, own.high);
    }
}
