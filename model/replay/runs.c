#include "model/replay/runs.h"

#include "model/replay/tunables.h"

#include <math.h>

void runs_prepare(const struct runs *runs)
{
    size_t steps = 0;
    for (uint32_t i = 0; i < runs->member_count; i++)
        steps += runs->members[i].silent ? 0 : forecast_facts(runs->members[i].forecast)->steps;
    for (uint32_t i = 0; i < runs->member_count; i++)
        if (!runs->members[i].silent)
            forecast_pool(runs->members[i].forecast, steps);
}

/* By path, the part of its running or its waiting that the changes save. Free it. */
static float *saved_by(const struct runs *runs, const struct runs_question *question, enum runs_effect effect)
{
    float *saved = zeroed(float, runs->path_count + 1);
    for (size_t i = 0; i < question->count; i++) {
        const struct runs_change *change = &question->changes[i];
        bool applies = change->effect == effect || change->effect == RUNS_CODE_AND_WAITS;
        for (size_t j = 0; applies && j < change->path_count; j++) {
            uint32_t path = change->paths[j];
            saved[path] += (1 - saved[path]) * (float)(change->speedup / 100);
        }
    }
    return saved;
}

/* As in struct traffic_question. Free it. */
static uint64_t *changes_by_path(const struct runs *runs, const struct runs_question *question)
{
    uint64_t *bits = zeroed(uint64_t, runs->path_count + 1);
    for (size_t i = 0; i < question->count; i++)
        for (size_t j = 0; j < question->changes[i].path_count; j++)
            bits[question->changes[i].paths[j]] |= UINT64_C(1) << i % 64;
    return bits;
}

static struct faster_stack *stacks_of(const struct runs_member *member, const float *saved, size_t *count)
{
    uint32_t paths = forecast_script(member->forecast)->stacks.count - 2;
    struct faster_stack *stacks = zeroed(struct faster_stack, paths);
    for (uint32_t i = 0; i < paths; i++)
        if (saved[member->first_path + i] > 0)
            stacks[(*count)++] = (struct faster_stack){i + 1, saved[member->first_path + i]};
    return stacks;
}

/* The part of the time lost to a quota that is saved. */
static double quota_lifted(const struct runs_question *question)
{
    double part = question->unthrottled;
    for (size_t i = 0; i < question->count; i++)
        if (question->changes[i].effect == RUNS_QUOTA)
            part += (1 - part) * question->changes[i].speedup / 100;
    return part;
}

static struct estimate ask_member(const struct runs_member *member, const struct runs_question *asked,
                                  const float *running, const float *waiting, struct answer *answers)
{
    struct question question = {.cpus = asked->cpus};
    auto_free struct faster_stack *code = stacks_of(member, running, &question.code_count);
    auto_free struct faster_stack *waits = stacks_of(member, waiting, &question.wait_count);
    question.code = code;
    question.waits = waits;
    double lifted = quota_lifted(asked);
    question.unthrottled = lifted == 1;
    struct estimate cpu_saved = spins_ask(member->forecast, &question, answers);
    if (lifted == 0 || lifted == 1)
        return cpu_saved;
    struct answer freed[RECORDING_MAX_COUNTERS];
    question.unthrottled = true;
    spins_ask(member->forecast, &question, freed);
    for (uint32_t i = 0; i < forecast_script(member->forecast)->points.count; i++)
        answers[i] = (struct answer){estimate_between(answers[i].gain, freed[i].gain, lifted),
                                     estimate_between(answers[i].p99, freed[i].p99, lifted), answers[i].p50};
    return cpu_saved;
}

/* Sums over runs, each weighted by its length. The arrays are for the two sides of the interval. */
struct pooled {
    double weight, weight_squares, gain, gain_squares, reach[2], reach_squares[2];
};

static void pooled_add(struct pooled *pooled, struct estimate estimate, double weight)
{
    if (!isfinite(estimate.gain))
        return;
    pooled->weight += weight;
    pooled->weight_squares += weight * weight;
    pooled->gain += weight * estimate.gain;
    pooled->gain_squares += weight * estimate.gain * estimate.gain;
    for (int up = 0; up < 2; up++) {
        double reach = up ? estimate.high - estimate.gain : estimate.gain - estimate.low;
        pooled->reach[up] += weight * reach;
        pooled->reach_squares[up] += weight * weight * reach * reach;
    }
}

/* Chance averages out over runs, but what a replay leaves out does not, and the runs may differ. So the part
 * that both sides of the interval have narrows to half at most, and never below what their scatter shows.
 * What one side has beyond that is another reading, and stays. */
static struct estimate pooled_estimate(const struct pooled *pooled)
{
    double weight = pooled->weight, gain = pooled->gain / weight;
    double down = pooled->reach[0] / weight, up = pooled->reach[1] / weight, both = fmin(down, up);
    if (!isfinite(down))
        return (struct estimate){gain, NAN, NAN, 0};
    double runs = weight * weight / pooled->weight_squares;
    double scatter = sqrt(fmax(pooled->gain_squares / weight - gain * gain, 0) / fmax(runs - 1, 1));
    double lasting = fmin(both, fmax(both / 2, FORECAST_REACH * fabs(gain)));
    double reach = fmax(fmax(sqrt(pooled->reach_squares[up < down]) / weight, lasting), 2 * scatter);
    return (struct estimate){gain, gain - reach - (down - both), fmin(gain + reach + (up - both), 100), 0};
}

struct pooled_answer {
    struct pooled gain, p99, p50;
};

static void pool_answer(struct pooled_answer *pooled, struct answer answer, double weight)
{
    pooled_add(&pooled->gain, answer.gain, weight);
    pooled_add(&pooled->p99, answer.p99, weight);
    pooled_add(&pooled->p50, answer.p50, weight);
}

/* The mean of the members so far. */
/* What serves side by side saturates with the first of it. A round counts as much as it has requests. The
 * facts are by member, with a load of 0 where there are none. */
static struct runs_headroom pool_headroom(const struct runs *runs, const struct headroom_facts *facts)
{
    struct runs_headroom pooled = {0};
    double weights = 0, least = INFINITY;
    for (uint32_t round = 0; round < runs->member_count; round++) {
        struct headroom_facts first = {.load = INFINITY, .low = INFINITY, .high = INFINITY};
        double load = 0, weight = 0;
        for (uint32_t i = round; i < runs->member_count; i++) {
            const struct runs_member *member = &runs->members[i];
            if (member->round != round || !(facts[i].load > 0))
                continue;
            load = member->load;
            weight += answering_traffic(member->answering)->arrivals.count;
            first.load = fmin(first.load, facts[i].load);
            first.low = fmin(first.low, facts[i].low);
            first.high = fmin(first.high, facts[i].high);
            if (load * facts[i].load > least)
                continue;
            least = load * facts[i].load;
            pooled.member = i;
            pooled.facts.limit = facts[i].limit;
        }
        if (!weight)
            continue;
        weights += weight;
        pooled.facts.load += weight * load * first.load;
        pooled.facts.low += weight * load * first.low;
        pooled.facts.high += weight * load * first.high;
    }
    pooled.facts.load /= fmax(weights, 1);
    pooled.facts.low /= fmax(weights, 1);
    pooled.facts.high /= fmax(weights, 1);
    return pooled;
}

struct runs_headroom runs_headroom(const struct runs *runs)
{
    auto_free struct headroom_facts *facts = zeroed(struct headroom_facts, runs->member_count);
    for (uint32_t i = 0; i < runs->member_count; i++)
        if (runs->members[i].answering)
            facts[i] = answering_headroom(runs->members[i].answering);
    return pool_headroom(runs, facts);
}

struct asking {
    const struct runs_question *question;
    const float *running, *waiting;
    const uint64_t *changes;
    struct pooled_answer *points;
    struct pooled cpu;
    struct headroom_facts *headroom; /* by member */
    bool overloaded;
};

static void ask_threads(struct asking *asking, const struct runs_member *member)
{
    const struct script *script = forecast_script(member->forecast);
    struct answer own[RECORDING_MAX_COUNTERS];
    pooled_add(&asking->cpu, ask_member(member, asking->question, asking->running, asking->waiting, own),
               script->facts.replayed_ns);
    for (uint32_t i = 0; i < script->points.count; i++)
        pool_answer(&asking->points[member->points[i]], own[i], script->facts.replayed_ns);
}

/* A replay of threads knows nothing of other pools, so it then does not answer for the capacity. */
static void ask_service(struct asking *asking, const struct runs_member *member, uint32_t index)
{
    const struct runs_question *asked = asking->question;
    const struct traffic *traffic = answering_traffic(member->answering);
    auto_free struct answer *own = zeroed(struct answer, traffic->endpoints.count);
    struct traffic_question question = {asking->running,         asking->waiting, asked->threads, asked->cpus,
                                        quota_lifted(asked) > 0, asked->load,     asking->changes};
    struct traffic_answer answer = answering_ask(member->answering, &question, own);
    double weight = traffic->span_ns;
    for (uint32_t i = 0; i < traffic->endpoints.count; i++)
        pool_answer(&asking->points[traffic->endpoints.rows[i]], own[i], weight);
    if (member->silent || asked->threads || member->points[0] != traffic->point)
        pooled_add(&asking->points[traffic->point].gain, answer.capacity, weight);
    if (member->silent || asked->threads)
        pooled_add(&asking->cpu, answer.cpu_saved, weight);
    asking->headroom[index] = answer.headroom;
    asking->overloaded |= answer.overloaded;
}

struct estimate runs_ask(const struct runs *runs, const struct runs_question *question,
                         struct answer *answers)
{
    auto_free float *running = saved_by(runs, question, RUNS_CODE);
    auto_free float *waiting = saved_by(runs, question, RUNS_WAITS);
    auto_free struct pooled_answer *points = zeroed(struct pooled_answer, runs->point_count);
    auto_free struct headroom_facts *headroom = zeroed(struct headroom_facts, runs->member_count);
    auto_free uint64_t *changes = changes_by_path(runs, question);
    struct asking asking = {question, running, waiting, changes, points, .headroom = headroom};
    for (uint32_t i = 0; i < runs->member_count; i++) {
        if (!question->excused[i] && !runs->members[i].silent && !question->threads)
            ask_threads(&asking, &runs->members[i]);
        if (!question->excused[i] && runs->members[i].answering)
            ask_service(&asking, &runs->members[i], i);
    }
    for (uint32_t i = 0; i < runs->point_count; i++)
        answers[i] = (struct answer){pooled_estimate(&points[i].gain), pooled_estimate(&points[i].p99),
                                     pooled_estimate(&points[i].p50)};
    for (uint32_t i = 0; asking.overloaded && i < runs->member_count; i++)
        if (runs->members[i].answering)
            table_foreach(point, &answering_traffic(runs->members[i].answering)->endpoints)
                answers[*point] = NO_ANSWER;
    if (question->headroom) {
        *question->headroom = pool_headroom(runs, headroom);
        question->headroom->overloaded = asking.overloaded;
    }
    return pooled_estimate(&asking.cpu);
}
