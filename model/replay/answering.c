#include "model/replay/answering.h"

#include "model/replay/demands.h"
#include "model/replay/latency.h"
#include "model/replay/outcome.h"
#include "model/replay/tunables.h"

#include <math.h>

struct recorded {
    double count, took_ns, hidden_ns; /* sums */
};

/* An *outcome* is the figures of each endpoint's latency, and then the time for a request at saturation. */
struct answering {
    const struct traffic *traffic;
    size_t size; /* of an outcome */
    double *baseline;
    double **open;     /* holds the baseline with clients that do not wait, once that is needed */
    double **slopes;   /* by family, the outcome with it SLOPE_SAVING shorter; NULL until that is needed */
    double *family_ns; /* CPU time */
    double *endpoint_ns;
    struct recorded *recorded; /* by endpoint */
    double lock_busy;          /* the most that a lock may be held which the replay does not know */
    struct headroom_facts headroom;
};

static double *outcome_of(const struct answering *answering, const struct traffic_change *change, double load,
                          uint32_t *limit)
{
    double *outcome = zeroed(double, answering->size);
    struct saturation saturation = headroom_find(answering->traffic, change, OUTLOOK_LIKELY);
    outcome[answering->size - 1] = 1 / saturation.load;
    *limit = saturation.limit;
    if (load <= 1 || load < saturation.load)
        latency_find(answering->traffic, change, load, saturation.load, outcome);
    return outcome;
}

/* The further the load lies from the recorded one, the less a replay knows of it. */
static void find_headroom(struct answering *answering, const struct traffic_change *unchanged)
{
    const struct traffic *traffic = answering->traffic;
    struct headroom_facts *headroom = &answering->headroom;
    double load = 1 / answering->baseline[answering->size - 1];
    double chance = hypot(FORECAST_REACH, demands_chance(traffic));
    double reach = hypot(chance, CPUS_REACH * fmax(1 - 1 / load, 0));
    double low =
        fmin(headroom_find(traffic, unchanged, OUTLOOK_WORST).load, 1 / (answering->lock_busy + 1e-9));
    double high = headroom_find(traffic, unchanged, OUTLOOK_BEST).load;
    struct drift drift = demands_drift(traffic);
    /* It did serve the recorded load. */
    headroom->load = fmax(load, 1);
    headroom->low = fmax(fmin(low, load) * fmin(1 - reach, 1 / drift.most), 1);
    headroom->high = fmax(fmax(high, load), 1) * (1 + chance) /
                     fmin(1 - WARMER_REACH * fmax(1 - 1 / load, 0), drift.least);
}

struct answering *answering_new(const struct traffic *traffic)
{
    struct answering *answering = zeroed(struct answering, 1);
    *answering = (struct answering){.traffic = traffic,
                                    .size = (size_t)traffic->endpoints.count * LATENCY_FIGURES + 1,
                                    .slopes = zeroed(double *, traffic->family_count),
                                    .open = zeroed(double *, 1),
                                    .family_ns = zeroed(double, traffic->family_count),
                                    .endpoint_ns = zeroed(double, traffic->endpoints.count + 1),
                                    .lock_busy = traffic->lock_busy,
                                    .recorded = zeroed(struct recorded, traffic->endpoints.count)};
    table_foreach(order, &traffic->orders) {
        struct recorded *sums = &answering->recorded[order->endpoint];
        *sums = (struct recorded){sums->count + 1, sums->took_ns + order->took_ns,
                                  sums->hidden_ns + order->hidden_ns};
    }
    /* Were those waits a queue, the part of the latency that they take would be how busy its server is. */
    for (const struct recorded *sums = answering->recorded;
         sums < answering->recorded + traffic->endpoints.count; sums++)
        answering->lock_busy = fmax(answering->lock_busy, sums->hidden_ns / (sums->took_ns + 1));
    table_foreach(bin, &traffic->bins) {
        answering->family_ns[bin->family] += bin->run_ns;
        answering->endpoint_ns[bin->endpoint] += bin->run_ns;
    }
    auto_free float *runs = traffic_ones(traffic->bins.count), *waits = traffic_ones(traffic->waits.count);
    struct traffic_change unchanged = {.runs = runs, .waits = waits};
    answering->baseline = outcome_of(answering, &unchanged, 0, &answering->headroom.limit);
    find_headroom(answering, &unchanged);
    return answering;
}

void answering_free(struct answering *answering)
{
    if (!answering)
        return;
    for (uint32_t i = 0; i < answering->traffic->family_count; i++)
        free(answering->slopes[i]);
    free(answering->slopes);
    free(*answering->open);
    free(answering->open);
    free(answering->family_ns);
    free(answering->endpoint_ns);
    free(answering->recorded);
    free(answering->baseline);
    free(answering);
}

const struct traffic *answering_traffic(const struct answering *answering)
{
    return answering->traffic;
}

struct headroom_facts answering_headroom(const struct answering *answering)
{
    return answering->headroom;
}

double answering_fidelity(const struct answering *answering)
{
    const struct traffic *traffic = answering->traffic;
    double replayed_ns = 0, recorded_ns = 0;
    table_foreach(order, &traffic->orders) {
        replayed_ns += answering->baseline[(size_t)order->endpoint * LATENCY_FIGURES + LATENCY_MEAN];
        recorded_ns += order->took_ns;
    }
    return (replayed_ns + 1) / (recorded_ns + 1);
}

static bool is_within(const struct traffic_question *question, uint32_t path, uint64_t changes)
{
    return question->changes && !(question->changes[path] & ~changes);
}

/* The part of a bin's CPU time that lies within the waits of some changes. */
struct enclosed {
    uint64_t changes;
    double ns, all_ns;
};

/* Fills in what each wait has left. A change that shortens a call has then shortened all within it, so it
 * does not count there again. Returns that by bin. Free it. */
static struct enclosed *find_waits(const struct traffic *traffic, const struct traffic_question *question,
                                   float *waits)
{
    struct enclosed *bins = zeroed(struct enclosed, traffic->bins.count);
    auto_free uint64_t *changes = zeroed(uint64_t, traffic->waits.count);
    uint64_t any = 0;
    for (uint32_t i = 1; i < traffic->waits.count; i++) {
        struct nested_wait wait = traffic->waits.rows[i];
        float saved = is_within(question, wait.path, changes[wait.outer]) ? 0 : question->waiting[wait.path];
        any |= changes[i] =
            changes[wait.outer] | (saved > 0 && question->changes ? question->changes[wait.path] : 0);
        waits[i] = fmaxf(waits[wait.before] - waits[wait.outer] * wait.share * saved, 0);
    }
    for (const struct leg *leg = traffic->legs.rows; any && leg < traffic->legs.rows + traffic->legs.count;
         leg++) {
        bins[leg->bin].changes |= changes[leg->run_within];
        bins[leg->bin].ns += changes[leg->run_within] ? leg->run_ns : 0;
        bins[leg->bin].all_ns += leg->run_ns;
    }
    return bins;
}

/* Fills in what each bin has left. The savings are by endpoint, then the background, and then all. */
static void find_savings(const struct traffic *traffic, const struct traffic_question *question,
                         const struct enclosed *enclosed, float *runs, struct saving *savings)
{
    auto_free struct moments *moments = zeroed(struct moments, traffic->bins.count);
    table_foreach(sample, &traffic->samples) {
        const struct enclosed *bin = &enclosed[sample->bin];
        double counted = is_within(question, sample->path, bin->changes) ? bin->ns / (bin->all_ns + 1) : 0;
        moments_add(&moments[sample->bin], question->running[sample->path] * (float)(1 - counted));
    }
    for (uint32_t i = 0; i < traffic->bins.count; i++) {
        const struct traffic_bin *bin = &traffic->bins.rows[i];
        struct saving own = moments_saving(moments[i], bin->samples, bin->run_ns);
        runs[i] = own.ns > 0 ? (float)fmax(1 - own.ns / bin->run_ns, 0) : 1;
        savings[bin->endpoint] = saving_sum(savings[bin->endpoint], own);
        savings[traffic->endpoints.count + 1] = saving_sum(savings[traffic->endpoints.count + 1], own);
    }
}

static const double *slope_of(const struct answering *answering, uint32_t family, const float *waits)
{
    const struct traffic *traffic = answering->traffic;
    double *known = __atomic_load_n(&answering->slopes[family], __ATOMIC_ACQUIRE);
    if (known)
        return known;
    auto_free float *runs = traffic_ones(traffic->bins.count);
    for (uint32_t i = 0; i < traffic->bins.count; i++)
        runs[i] -= traffic->bins.rows[i].family == family ? SLOPE_SAVING : 0;
    return outcome_keep(
        &answering->slopes[family],
        outcome_of(answering, &(struct traffic_change){.runs = runs, .waits = waits}, 0, &(uint32_t){0}));
}

/* A small change to code is the sum of its parts in each family. NULL if it is not small for some endpoint.
 */
static double *outcome_by_slopes(const struct answering *answering, const struct traffic_change *change,
                                 const struct saving *savings)
{
    const struct traffic *traffic = answering->traffic;
    for (uint32_t i = 0; i < traffic->endpoints.count; i++)
        if (savings[i].ns > SLOPE_SAVING * answering->endpoint_ns[i])
            return NULL;
    auto_free double *parts = zeroed(double, traffic->family_count);
    for (uint32_t i = 0; i < traffic->bins.count; i++) {
        const struct traffic_bin *bin = &traffic->bins.rows[i];
        parts[bin->family] +=
            (1 - change->runs[i]) * bin->run_ns / (SLOPE_SAVING * answering->family_ns[bin->family] + 1);
    }
    double *outcome =
        memcpy(zeroed(double, answering->size), answering->baseline, answering->size * sizeof(double));
    for (uint32_t i = 0; i < traffic->family_count; i++) {
        const double *faster = parts[i] > 0 ? slope_of(answering, i, change->waits) : NULL;
        for (size_t j = 0; faster && j < answering->size; j++)
            outcome[j] += parts[i] * (faster[j] - answering->baseline[j]);
    }
    return outcome;
}

static double sampling_of(struct saving saving)
{
    return saving.ns > 0 ? 2 * saving.error_ns / saving.ns : 0;
}

/* A doubt about the size of a gain can take all of it, but turns it into no loss. */
static struct estimate within_doubt(double gain, double chance, double doubt, double size)
{
    struct estimate estimate = outcome_within(gain, hypot(chance, doubt * size));
    estimate.low = outcome_within(gain, hypot(chance, fmin(doubt, 1) * size)).low;
    return estimate;
}

/* What the replay lacks of the recorded latency may shrink with the rest, or stay as it is. The answer lies
 * between the two, and `doubt` covers both. Hidden waits keep their lengths, but may be queues that shrink
 * faster than the rest. */
static struct answer answer_of(const double *before, const double *after, struct recorded recorded,
                               double doubt)
{
    struct answer answer = NO_ANSWER;
    if (!(before[LATENCY_MEAN] > 0) || !after)
        return answer;
    double fidelity = before[LATENCY_MEAN] * recorded.count / (recorded.took_ns + 1);
    double hidden = recorded.hidden_ns / (recorded.took_ns + 1), kept = (1 + fmin(fidelity, 1)) / 2;
    double chance = outcome_scatter(before + LATENCY_PIECES, after + LATENCY_PIECES, TRAFFIC_PIECES);
    double gain = kept * outcome_gain(before, after, LATENCY_MEAN);
    double middle = kept * outcome_gain(before, after, LATENCY_P50);
    double tail = outcome_gain(before, after, LATENCY_P99);
    double tail_chance = fmax(fabs(outcome_gain(before, after, LATENCY_P99_LOW) - tail),
                              fabs(outcome_gain(before, after, LATENCY_P99_HIGH) - tail));
    doubt = hypot(hypot(doubt, fmin(fabs(1 - fidelity), 1)), 2 * hidden / (1.01 - hidden));
    answer.gain = within_doubt(gain, chance, doubt, gain);
    answer.p50 = within_doubt(middle, chance, doubt, fmax(fabs(middle), fabs(gain)));
    answer.p99 = within_doubt(kept * tail, hypot(chance, tail_chance), doubt, tail);
    return answer;
}

/* That part of a figure may gain nothing, or `most`. */
static struct estimate with_unseen(struct estimate estimate, double part, double most)
{
    estimate.low -= part * fmax(estimate.low, 0);
    estimate.high += part * fmax(most - estimate.high, 0);
    return estimate;
}

static struct answer answer_with_unseen(struct answer answer, struct unseen unseen, double most)
{
    return (struct answer){with_unseen(answer.gain, unseen.time, most),
                           with_unseen(answer.p99, fmin(100 * unseen.count, 1), most),
                           with_unseen(answer.p50, fmin(2 * unseen.count, 1), most)};
}

/* Clients that wait for each reply ask as much more often as their rounds get shorter. */
static struct estimate throughput_of(const struct answering *answering, const struct answer *answers)
{
    struct estimate sum = {0};
    double all_ns = 1;
    for (uint32_t i = 0; i < answering->traffic->endpoints.count; i++) {
        double took_ns = isfinite(answers[i].gain.gain) ? answering->recorded[i].took_ns : 0;
        all_ns += took_ns;
        sum = took_ns > 0 ? estimate_between(sum, answers[i].gain, took_ns / all_ns) : sum;
    }
    return estimate_scaled(sum, answering->traffic->asking);
}

/* Another load comes whether or not it is answered. What it is compared with must come likewise. */
static const double *open_baseline(const struct answering *answering)
{
    const struct traffic *traffic = answering->traffic;
    const double *known =
        traffic->clients ? __atomic_load_n(answering->open, __ATOMIC_ACQUIRE) : answering->baseline;
    if (known)
        return known;
    auto_free float *runs = traffic_ones(traffic->bins.count), *waits = traffic_ones(traffic->waits.count);
    return outcome_keep(
        answering->open,
        outcome_of(answering, &(struct traffic_change){.runs = runs, .waits = waits}, 1, &(uint32_t){0}));
}

struct traffic_answer answering_ask(const struct answering *answering,
                                    const struct traffic_question *question, struct answer *answers)
{
    const struct traffic *traffic = answering->traffic;
    uint32_t count = traffic->endpoints.count;
    auto_free float *runs = zeroed(float, traffic->bins.count), *waits = traffic_ones(traffic->waits.count);
    auto_free struct saving *savings = zeroed(struct saving, count + 2);
    auto_free struct enclosed *enclosed = find_waits(traffic, question, waits);
    find_savings(traffic, question, enclosed, runs, savings);
    bool remade = question->threads || question->cpus || question->unthrottled || question->load;
    bool only_code = !remade;
    for (uint32_t i = 1; i < traffic->waits.count; i++)
        only_code &= waits[i] == 1;
    float most = 0; /* that any code or wait is faster by */
    table_foreach(sample, &traffic->samples)
        most = fmaxf(most, question->running[sample->path]);
    for (uint32_t i = 1; i < traffic->waits.count; i++)
        most = fmaxf(most, 1 - waits[i]);
    struct traffic_change change = {runs, waits,
                                    question->threads ? question->threads + traffic->first_resource : NULL,
                                    question->cpus, question->unthrottled};
    struct traffic_answer answer = {.headroom = answering->headroom};
    auto_free double *outcome = (only_code ? outcome_by_slopes(answering, &change, savings) : NULL)
                                    ?: outcome_of(answering, &change, question->load, &answer.headroom.limit);
    double reach = remade ? CPUS_REACH : FORECAST_REACH, sampling = sampling_of(savings[count + 1]);
    double gain = outcome_gain(answering->baseline, outcome, answering->size - 1);
    answer.capacity = outcome_within(
        gain, hypot(hypot(reach, sampling), pow(fmin(answering->lock_busy * answer.headroom.load, 1), 2)) *
                  fabs(gain));
    answer.headroom.load /= 1 - gain;
    answer.headroom.low /= 1 - answer.capacity.low / 100;
    answer.headroom.high /= 1 - fmin(answer.capacity.high / 100, (1 + gain) / 2);
    answer.overloaded = question->load > 1 && question->load * outcome[answering->size - 1] >= 1;
    double cpu_ns = 1;
    for (size_t i = 0; i <= count; i++)
        cpu_ns += answering->endpoint_ns[i];
    double cpu = savings[count + 1].ns / cpu_ns;
    answer.cpu_saved = outcome_within(cpu, hypot(sampling, FORECAST_REACH) * cpu);
    /* Queues grow as the inverse of the headroom that is left, and so does an error in that. */
    double nearness = question->load > 1 ? question->load / answer.headroom.load : 0;
    reach = hypot(reach, CPUS_REACH * nearness / fmax(1 - nearness, CPUS_REACH));
    const double *before = question->load ? open_baseline(answering) : answering->baseline;
    for (size_t i = 0; i < count; i++)
        answers[i] = answer_with_unseen(
            answer_of(before + i * LATENCY_FIGURES, answer.overloaded ? NULL : outcome + i * LATENCY_FIGURES,
                      answering->recorded[i],
                      hypot(reach, savings[i].ns > 0 ? sampling_of(savings[i]) : sampling)),
            traffic->unseen.rows[i], 100 * most);
    if (traffic->asking > 0 && !question->load)
        answer.capacity = throughput_of(answering, answers);
    return answer;
}
