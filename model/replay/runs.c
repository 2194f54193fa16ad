#include "model/replay/runs.h"

#include "model/replay/tunables.h"

#include <math.h>

void runs_prepare(const struct runs *runs)
{
    size_t steps = 0;
    for (uint32_t i = 0; i < runs->member_count; i++)
        steps += forecast_facts(runs->members[i].forecast)->steps;
    for (uint32_t i = 0; i < runs->member_count; i++)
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
                                     estimate_between(answers[i].p99, freed[i].p99, lifted)};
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

struct estimate runs_ask(const struct runs *runs, const struct runs_question *question,
                         struct answer *answers)
{
    auto_free float *running = saved_by(runs, question, RUNS_CODE);
    auto_free float *waiting = saved_by(runs, question, RUNS_WAITS);
    auto_free struct pooled *gains = zeroed(struct pooled, runs->point_count);
    auto_free struct pooled *tails = zeroed(struct pooled, runs->point_count);
    struct pooled cpu = {0};
    for (uint32_t i = 0; i < runs->member_count; i++) {
        if (question->excused[i])
            continue;
        const struct runs_member *member = &runs->members[i];
        double weight = forecast_script(member->forecast)->facts.replayed_ns;
        struct answer own[RECORDING_MAX_COUNTERS];
        pooled_add(&cpu, ask_member(member, question, running, waiting, own), weight);
        for (uint32_t j = 0; j < forecast_script(member->forecast)->points.count; j++) {
            pooled_add(&gains[member->points[j]], own[j].gain, weight);
            pooled_add(&tails[member->points[j]], own[j].p99, weight);
        }
    }
    for (uint32_t i = 0; i < runs->point_count; i++)
        answers[i] = (struct answer){.gain = pooled_estimate(&gains[i]), .p99 = pooled_estimate(&tails[i])};
    return pooled_estimate(&cpu);
}
