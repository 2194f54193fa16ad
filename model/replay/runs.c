#include "model/replay/panel.h"

#include "model/replay/tunables.h"

#include <math.h>

void panel_convene(const struct panel *panel)
{
    size_t steps = 0;
    for (uint32_t i = 0; i < panel->member_count; i++)
        steps += forecast_facts(panel->members[i].forecast)->steps;
    for (uint32_t i = 0; i < panel->member_count; i++)
        forecast_pool(panel->members[i].forecast, steps);
}

/* By path, the part of its running or its waiting that the changes save. Free it. */
static float *saved_by(const struct panel *panel, const struct panel_question *question,
                       enum panel_effect effect)
{
    float *saved = g_new0(float, panel->path_count + 1);
    for (size_t i = 0; i < question->count; i++) {
        const struct panel_change *change = &question->changes[i];
        for (size_t j = 0; change->effect == effect && j < change->path_count; j++) {
            uint32_t path = change->paths[j];
            if (effect != PANEL_WAITS || panel->shortenable[path])
                saved[path] += (1 - saved[path]) * (float)(change->speedup / 100);
        }
    }
    return saved;
}

static struct faster_stack *stacks_of(const struct panel_member *member, const float *saved, size_t *count)
{
    guint paths = member->recording->stacks->len - 1;
    struct faster_stack *stacks = g_new(struct faster_stack, paths);
    for (guint i = 0; i < paths; i++)
        if (saved[member->first_path + i] > 0)
            stacks[(*count)++] = (struct faster_stack){i + 1, saved[member->first_path + i]};
    return stacks;
}

/* The part of the time lost to a quota that is saved. */
static double quota_lifted(const struct panel_question *question)
{
    double part = question->unthrottled;
    for (size_t i = 0; i < question->count; i++)
        if (question->changes[i].effect == PANEL_QUOTA)
            part += (1 - part) * question->changes[i].speedup / 100;
    return part;
}

static struct estimate ask_member(const struct panel_member *member, const struct panel_question *asked,
                                  const float *running, const float *waiting, struct answer *answers)
{
    struct question question = {.cpus = asked->cpus};
    g_autofree struct faster_stack *code = stacks_of(member, running, &question.code_count);
    g_autofree struct faster_stack *waits = stacks_of(member, waiting, &question.wait_count);
    question.code = code;
    question.waits = waits;
    double lifted = quota_lifted(asked);
    question.unthrottled = lifted == 1;
    struct estimate cpu_saved = spins_ask(member->spins, &question, answers);
    if (lifted == 0 || lifted == 1)
        return cpu_saved;
    struct answer freed[RECORDING_MAX_COUNTERS];
    question.unthrottled = true;
    spins_ask(member->spins, &question, freed);
    for (guint i = 0; i < member->recording->points->len; i++)
        answers[i] = (struct answer){estimate_between(answers[i].gain, freed[i].gain, lifted),
                                     estimate_between(answers[i].p99, freed[i].p99, lifted)};
    return cpu_saved;
}

/* Sums over runs, each weighted by its length. */
struct pooled {
    double weight, weight_squares, gain, gain_squares, reach, reach_squares;
    double beyond; /* how much further the intervals reach up than down */
};

static void pooled_add(struct pooled *pooled, struct estimate estimate, double weight)
{
    if (!isfinite(estimate.gain))
        return;
    double reach = estimate.gain - estimate.low;
    pooled->weight += weight;
    pooled->weight_squares += weight * weight;
    pooled->gain += weight * estimate.gain;
    pooled->gain_squares += weight * estimate.gain * estimate.gain;
    pooled->beyond += weight * fmax(estimate.high - estimate.gain - reach, 0);
    pooled->reach += weight * reach;
    pooled->reach_squares += weight * weight * reach * reach;
}

/* Chance averages out over runs, but what a replay leaves out does not, and the runs may differ. So the
 * interval narrows to half at most, and never below what their scatter shows. */
static struct estimate pooled_estimate(const struct pooled *pooled)
{
    double weight = pooled->weight, gain = pooled->gain / weight, mean_reach = pooled->reach / weight;
    if (!isfinite(mean_reach))
        return (struct estimate){gain, NAN, NAN, 0};
    double runs = weight * weight / pooled->weight_squares;
    double scatter = sqrt(fmax(pooled->gain_squares / weight - gain * gain, 0) / fmax(runs - 1, 1));
    double lasting = fmin(mean_reach, fmax(mean_reach / 2, FORECAST_REACH * fabs(gain)));
    double reach = fmax(fmax(sqrt(pooled->reach_squares) / weight, lasting), 2 * scatter);
    return (struct estimate){gain, gain - reach, fmin(gain + reach + pooled->beyond / weight, 100), 0};
}

struct estimate panel_ask(const struct panel *panel, const struct panel_question *question,
                          struct answer *answers)
{
    g_autofree float *running = saved_by(panel, question, PANEL_CODE);
    g_autofree float *waiting = saved_by(panel, question, PANEL_WAITS);
    g_autofree struct pooled *gains = g_new0(struct pooled, panel->point_count);
    g_autofree struct pooled *tails = g_new0(struct pooled, panel->point_count);
    struct pooled cpu = {0};
    for (uint32_t i = 0; i < panel->member_count; i++) {
        if (question->excused[i])
            continue;
        const struct panel_member *member = &panel->members[i];
        double weight = forecast_facts(member->forecast)->replayed_ns;
        struct answer own[RECORDING_MAX_COUNTERS];
        pooled_add(&cpu, ask_member(member, question, running, waiting, own), weight);
        for (guint j = 0; j < member->recording->points->len; j++) {
            pooled_add(&gains[member->points[j]], own[j].gain, weight);
            pooled_add(&tails[member->points[j]], own[j].p99, weight);
        }
    }
    for (uint32_t i = 0; i < panel->point_count; i++)
        answers[i] = (struct answer){.gain = pooled_estimate(&gains[i]), .p99 = pooled_estimate(&tails[i])};
    return pooled_estimate(&cpu);
}
