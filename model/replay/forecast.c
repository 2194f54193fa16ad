#include "model/replay/forecast.h"

#include "model/replay/slopes.h"
#include "model/replay/tunables.h"

#include <math.h>

struct forecast {
    const struct script *script;
    unsigned readings; /* one, if the recording leaves no source in doubt */
    struct baseline baselines[READINGS];
    struct slopes *slopes[READINGS]; /* NULL if every question is replayed */
    struct forecast_facts facts;
};

/* The mean over the question's stacks, each by the samples that it saves. */
static struct belief belief_for(const struct script *script, const struct question *question)
{
    struct belief sum = {0};
    float total = 0;
    for (size_t i = 0; i < question->code_count; i++) {
        const struct stack_facts *stack = &script->stacks.rows[question->code[i].stack];
        float weight = question->code[i].saved * (float)(stack[1].first_sample - stack->first_sample);
        sum =
            (struct belief){sum.low + weight * stack->belief.low, sum.likely + weight * stack->belief.likely,
                            sum.high + weight * stack->belief.high};
        total += weight;
    }
    return total > 0 ? (struct belief){sum.low / total, sum.likely / total, sum.high / total}
                     : script->stacks.rows[0].belief;
}

/* Under the likeliest reading, with all code much faster. */
static void find_open_points(struct forecast *forecast)
{
    const struct script *script = forecast->script;
    bool any_open = false;
    table_foreach(source, &script->sources)
        any_open |= source->timings[READING_SLOW] == TIMING_OPEN;
    if (!any_open)
        return;
    auto_free float *saved = zeroed(float, script->sorts.count);
    for (uint32_t i = 0; i < script->sorts.count; i++)
        saved[i] = OPEN_TEST_SAVING;
    auto_free struct faster_stack *all = zeroed(struct faster_stack, script->stacks.count);
    for (uint32_t i = 0; i < script->stacks.count; i++)
        all[i] = (struct faster_stack){i, OPEN_TEST_SAVING};
    struct belief belief =
        belief_for(script, &(struct question){.code = all, .code_count = script->stacks.count - 1});
    double gains[READINGS][RECORDING_MAX_COUNTERS] = {0};
    for (unsigned reading = 0; reading < forecast->readings; reading++) {
        const struct baseline *baseline = &forecast->baselines[reading];
        auto_free double *faster = outcome_new(baseline, (struct change){.code = saved});
        for (uint32_t i = 0; i < script->points.count; i++)
            gains[reading][i] = gains[READING_FAST][i] =
                outcome_gain(baseline->outcome, faster, i * outcome_width(script));
    }
    for (uint32_t i = 0; i < script->points.count; i++) {
        double more = gains[READING_FAST][i] - gains[READING_SLOW][i];
        forecast->facts.open[i] =
            !script->points.rows[i].latency && gains[READING_SLOW][i] + belief.likely * more < OPEN_MOST_GAIN;
        forecast->facts.unclear_load |=
            !script->points.rows[i].latency && (belief.high - belief.low) * more >= OPEN_MOST_GAIN;
    }
}

struct forecast *forecast_new(const struct script *script)
{
    struct forecast *forecast = zeroed(struct forecast, 1);
    forecast->script = script;
    forecast->readings = 1;
    table_foreach(source, &script->sources)
        if (source->timings[READING_SLOW] != source->timings[READING_FAST])
            forecast->readings = READINGS;
    for (unsigned i = 0; i < forecast->readings; i++)
        forecast->baselines[i] = baseline_new(script, i);
    struct forecast_facts *facts = &forecast->facts;
    facts->fidelity = outcome_fidelity(script);
    table_foreach(slice, &script->slices)
        facts->steps += slice->steps.count;
    for (uint32_t i = 0; i < script->points.count; i++) {
        const double *own = forecast->baselines[READING_SLOW].outcome + i * outcome_width(script);
        double count = script->points.rows[i].count;
        facts->unit_ns[i] = count > 0 ? own[OUTCOME_TOTAL] / count : NAN;
        facts->p99_ns[i] = own[OUTCOME_P99] > 0 ? own[OUTCOME_P99] : NAN;
    }
    find_open_points(forecast);
    forecast_pool(forecast, facts->steps);
    return forecast;
}

void forecast_pool(struct forecast *forecast, size_t all_steps)
{
    for (unsigned i = 0; i < forecast->readings && all_steps > ALWAYS_REPLAYED_STEPS; i++)
        forecast->slopes[i] = forecast->slopes[i] ?: slopes_new(&forecast->baselines[i]);
}

void forecast_free(struct forecast *forecast)
{
    for (unsigned i = 0; forecast && i < forecast->readings; i++) {
        slopes_free(forecast->slopes[i]);
        baseline_clear(&forecast->baselines[i]);
    }
    free(forecast);
}

const struct forecast_facts *forecast_facts(const struct forecast *forecast)
{
    return &forecast->facts;
}

const struct script *forecast_script(const struct forecast *forecast)
{
    return forecast->script;
}

const double *forecast_cells(const struct forecast *forecast, uint32_t slice)
{
    return forecast->baselines[READING_SLOW].cells[slice];
}

/* What widens the intervals of one question. */
struct unknowns {
    struct saving saving;
    double unplayed_ns; /* of waits: saved, but not replayed */
    double reach;       /* as a part of the gain */
    bool more_cpus;
    double disks_ns; /* saved of the waits for them */
};

static struct answer answer_of(const struct forecast *forecast, const double *before, const double *after,
                               struct unknowns unknowns)
{
    const struct script_facts *facts = &forecast->script->facts;
    struct saving saving = unknowns.saving;
    struct answer answer = NO_ANSWER;
    if (!(before[OUTCOME_TOTAL] > 0))
        return answer;
    double gain = outcome_gain(before, after, OUTCOME_TOTAL), fidelity = forecast->facts.fidelity;
    double sampling = saving.ns > 0 ? 2 * saving.error_ns / saving.ns : 0;
    /* Who has to be woken turns on microseconds, so a real change may bring any part of what that costs. */
    double doubt = hypot(unknowns.reach + fabs(1 - (isnan(fidelity) ? 0 : fidelity)),
                         hypot(facts->misplaced, facts->waking));
    double if_spread = fmin(saving.ns / (facts->replayed_ns * fmax(facts->busy_cpus, 1) + 1), 1);
    double reach =
        hypot(forecast->script->whole ? 0
                                      : outcome_scatter(before + OUTCOME_PIECES, after + OUTCOME_PIECES,
                                                        forecast->script->piece_count),
              sampling * gain) +
        unknowns.unplayed_ns / (facts->replayed_ns + 1);
    answer.gain = outcome_within(gain, hypot(reach, doubt * fmax(fabs(gain), if_spread)));
    /* Where threads waited for one CPU while another was idle, a real change places them anew. It may win
     * that time too, as far as it is itself that large. */
    double least = 0, most = fmin(facts->misplaced * (1 - gain), fmax(gain, 0));
    /* Requests to a disk slow the code between them: its caches go cold, its pages must be made dirty again,
     * and a driver or a hypervisor runs beside it. The more of its time they take, the more it may gain
     * besides. */
    most += unknowns.disks_ns / (unknowns.disks_ns + facts->busy_cpus * facts->replayed_ns + 1) *
            fmin(facts->busy_cpus, 1 - gain);
    for (unsigned figure = OUTCOME_UNAWAITED; figure < OUTCOME_P99; figure++) {
        double more = before[figure] > 0 ? outcome_gain(before, after, figure) - gain : 0;
        least = fmin(least, more);
        most = fmax(most, more);
    }
    /* With more CPUs, a wake-up may have to interrupt another one. A sample shows what an interrupt costs. */
    least -= unknowns.more_cpus * facts->crossing * (1 - gain);
    answer.gain.low += 100 * least;
    answer.gain.high += 100 * most;
    /* A loss comes from a changed pattern of wake-ups, of which a replay is least sure. */
    answer.gain.high = answer.gain.high < 0 ? 0 : answer.gain.high > 100 ? 100 : answer.gain.high;
    if (before[OUTCOME_P99] > 0) {
        double tail = outcome_gain(before, after, OUTCOME_P99);
        double chance = fmax(fabs(outcome_gain(before, after, OUTCOME_P99_LOW) - tail),
                             fabs(outcome_gain(before, after, OUTCOME_P99_HIGH) - tail));
        answer.p99 = outcome_within(tail, hypot(hypot(chance, reach), hypot(sampling, doubt) * tail));
    }
    return answer;
}

/* The interval covers every reading that is believed. */
static struct estimate between_readings(struct estimate slow, struct estimate fast, struct belief belief)
{
    struct estimate least = estimate_between(slow, fast, belief.low),
                    most = estimate_between(slow, fast, belief.high);
    return (struct estimate){estimate_between(slow, fast, belief.likely).gain, fmin(least.low, most.low),
                             fmax(least.high, most.high), 0};
}

/* By stack, or NULL if the waits need no replay. A faster kernel is a shorter nap of its GPU,
 * and a process is changed along with its waits. */
static float *waits_saved(const struct forecast *forecast, const struct question *question,
                          struct unknowns *unknowns)
{
    const struct script *script = forecast->script;
    float *saved = zeroed(float, script->stacks.count);
    for (size_t i = 0; i < question->wait_count; i++)
        saved[question->waits[i].stack] = question->waits[i].saved;
    for (size_t i = 0; i < question->code_count; i++)
        if (script->stacks.rows[question->code[i].stack].kernel ||
            script->stacks.rows[question->code[i].stack].process)
            saved[question->code[i].stack] = question->code[i].saved;
    double saved_ns = 0;
    for (uint32_t i = 0; i < script->stacks.count; i++) {
        saved_ns += saved[i] * script->stacks.rows[i].waited_ns;
        unknowns->disks_ns += saved[i] * script->stacks.rows[i].for_disks_ns;
    }
    if (saved_ns > (forecast->slopes[READING_SLOW] ? WAIT_MIN_SHARE * script->facts.replayed_ns : 0))
        return saved;
    unknowns->unplayed_ns = saved_ns;
    free(saved);
    return NULL;
}

/* A job may have started when it did because it needed another, and not because a slot came free. */
static void cover_hidden_needs(const struct forecast *forecast, struct change change, struct answer *answers)
{
    const struct script *script = forecast->script;
    bool doubtful = false;
    table_foreach(slice, &script->slices)
        table_foreach(gate, &slice->gates)
            doubtful |= gate->doubtful;
    if (!doubtful)
        return;
    /* In such a chain, all that is saved may be on the limiting path. */
    double saved_ns = 0;
    for (uint32_t i = 0; change.waits && i < script->stacks.count; i++)
        saved_ns += change.waits[i] * script->stacks.rows[i].waited_ns;
    change.cautious = true;
    const struct baseline *baseline = &forecast->baselines[READING_SLOW];
    auto_free double *outcome = outcome_new(baseline, change);
    for (uint32_t i = 0; i < script->points.count; i++) {
        double gain = outcome_gain(baseline->outcome, outcome, i * outcome_width(script));
        answers[i].gain.low = fmin(answers[i].gain.low, 100 * (gain - FORECAST_REACH * fabs(gain)));
        answers[i].gain.high =
            fmax(answers[i].gain.high, fmin(100 * saved_ns / script->facts.replayed_ns, 100));
    }
}

struct estimate forecast_ask(const struct forecast *forecast, const struct question *question,
                             struct answer *answers)
{
    const struct script *script = forecast->script;
    auto_free float *saved = zeroed(float, script->sorts.count);
    struct unknowns unknowns = {.saving = shares_saved(script, question->code, question->code_count, saved)};
    shares_spread(script, saved);
    auto_free float *waits = waits_saved(forecast, question, &unknowns);
    struct change change = {.code = saved, .waits = waits, .unthrottled = question->unthrottled};
    if (question->cpus)
        change.more_cpus = (int)fmin(question->cpus, RECORDING_MAX_CPUS) - (int)script->cpus;
    unknowns.more_cpus = change.more_cpus > 0;
    unknowns.reach = change.more_cpus ? CPUS_REACH : FORECAST_REACH;
    struct belief belief = belief_for(script, question);
    size_t width = outcome_width(script);
    for (unsigned reading = 0; reading < forecast->readings && (!reading || belief.high > 0); reading++) {
        const struct baseline *baseline = &forecast->baselines[reading];
        bool sloped = forecast->slopes[reading] && !waits && !change.more_cpus && !change.unthrottled;
        auto_free double *outcome = (sloped ? slopes_outcome(forecast->slopes[reading], saved) : NULL)
                                        ?: outcome_new(baseline, change);
        for (uint32_t i = 0; i < script->points.count; i++) {
            struct answer own =
                answer_of(forecast, baseline->outcome + i * width, outcome + i * width, unknowns);
            answers[i] = reading == READING_SLOW
                             ? own
                             : (struct answer){between_readings(answers[i].gain, own.gain, belief),
                                               between_readings(answers[i].p99, own.p99, belief), own.p50};
        }
    }
    if (waits || change.more_cpus)
        cover_hidden_needs(forecast, change, answers);
    for (size_t i = 0; i < question->code_count; i++)
        unknowns.saving.ns += question->code[i].saved * script->stacks.rows[question->code[i].stack].run_ns;
    double cpu_ns = script->facts.busy_cpus * script->facts.replayed_ns + 1;
    double cpu = fmin(unknowns.saving.ns / cpu_ns, 1);
    return outcome_within(cpu, hypot(2 * unknowns.saving.error_ns / cpu_ns, FORECAST_REACH * cpu));
}
