#include "model/trials/baselines.h"

#include "base/order.h"

#include <math.h>

struct baselines {
    GArray *all; /* of struct baseline, ordered by point and block */
};

/* A trial with what it is measured against. */
struct entry {
    const struct measurement *trial;
    const struct baseline *baseline;
    double weight;
    struct estimate_trial value; /* its progress in the time that its run's baseline takes for it */
};

static void add_to(struct estimate_trial *sum, double time, double count)
{
    sum->time += time;
    sum->count += count;
}

/* Baselines share a unit within a run, or within a block where the block is a whole Coz line. */
static bool share_unit(const struct baseline *a, const struct baseline *b)
{
    const struct measurement *x = a->span.trials, *y = b->span.trials;
    return x->point == y->point && x->run == y->run && (!x->unpaired || x->block == y->block);
}

static void set_units(struct baselines *baselines)
{
    struct baseline *all = (struct baseline *)baselines->all->data;
    for (size_t first = 0, end; first < baselines->all->len; first = end) {
        struct estimate_trial sum = {0};
        for (end = first; end < baselines->all->len && share_unit(all + first, all + end); end++)
            add_to(&sum, all[end].sum.time, all[end].sum.count);
        for (size_t i = first; i < end; i++)
            all[i].unit = sum.count > 0 ? sum.time / sum.count : 0;
    }
}

static int compare_to_baseline(const void *key, const void *element)
{
    const struct measurement *a = key, *b = ((const struct baseline *)element)->span.trials;
    return ORDER(a->point, b->point) ?: ORDER(a->block, b->block);
}

struct baselines *baselines_new(struct trial_span trials)
{
    struct baselines *baselines = g_new(struct baselines, 1);
    *baselines = (struct baselines){g_array_new(FALSE, FALSE, sizeof(struct baseline))};
    struct baseline *last = NULL;
    for (const struct measurement *trial = trials.trials; trial < trials.trials + trials.count; trial++) {
        if (trial->speedup)
            continue;
        if (!last || compare_to_baseline(trial, last) != 0) {
            struct baseline fresh = {.span.trials = trial};
            g_array_append_val(baselines->all, fresh);
            last = &g_array_index(baselines->all, struct baseline, baselines->all->len - 1);
        }
        last->span.count++;
        add_to(&last->sum, trial->virtual_ns, trial->count);
        add_to(&last->undelayed, trial->real_ns - trial->delay_ns, trial->real_ns);
    }
    set_units(baselines);
    return baselines;
}

void baselines_free(struct baselines *baselines)
{
    if (baselines)
        g_array_unref(baselines->all);
    g_free(baselines);
}

const struct baseline *baselines_find(const struct baselines *baselines, const struct measurement *trial)
{
    if (baselines->all->len == 0)
        return NULL;
    const struct baseline *found =
        bsearch(trial, baselines->all->data, baselines->all->len, sizeof(*found), compare_to_baseline);
    return found && found->unit > 0 ? found : NULL;
}

double baselines_cost_ns(const struct baselines *baselines, unsigned point)
{
    struct estimate_trial sum = {0};
    for (size_t i = 0; i < baselines->all->len; i++) {
        const struct baseline *baseline = &g_array_index(baselines->all, struct baseline, i);
        if (baseline->span.trials->point == point)
            add_to(&sum, baseline->sum.time, baseline->sum.count);
    }
    return sum.count > 0 && sum.time > 0 ? sum.time / sum.count : NAN;
}

static int compare_entries(const void *a, const void *b)
{
    const struct baseline *x = ((const struct entry *)a)->baseline, *y = ((const struct entry *)b)->baseline;
    return ORDER(x, y);
}

static bool starts_block(const struct entry *entries, size_t index)
{
    return index == 0 || entries[index].baseline != entries[index - 1].baseline;
}

/* With a pair for each block, or else for each trial. */
static struct estimate gain_of_pairs(const struct entry *entries, size_t count, bool by_block)
{
    struct estimate_pair *pairs = g_new0(struct estimate_pair, count);
    size_t made = 0;
    for (size_t i = 0; i < count; i++) {
        const struct entry *entry = &entries[i];
        const struct baseline *baseline = entry->baseline;
        double share = entry->weight / (double)baseline->span.count;
        made += !by_block || starts_block(entries, i);
        struct estimate_pair *pair = &pairs[made - 1];
        pair->time += entry->weight * entry->value.time;
        pair->count += entry->weight * entry->value.count;
        pair->base_time += share * baseline->sum.time;
        pair->base_count += share * baseline->sum.count * baseline->unit;
    }
    struct estimate estimate = estimate_gain(pairs, made);
    g_free(pairs);
    return estimate;
}

/* How much too narrow an interval is that takes the trials of one or two blocks as independent, if
 * a baseline is as noisy as a trial. Variances are in units of one trial's. */
static double shared_baseline_factor(const struct entry *entries, size_t count)
{
    double n = (double)count, blocks = 0, variance = 1 / n, expected_squares = n - 1;
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && !starts_block(entries, end))
            end++;
        double part = (double)(end - first) / n, baselines = (double)entries[first].baseline->span.count;
        variance += part * part / baselines;
        expected_squares += n * part * (1 - part) / baselines;
        blocks++;
    }
    double within = n - blocks, between = expected_squares - within;
    double freedom = pow(expected_squares, 2) / (within + between * between); /* Satterthwaite */
    return sqrt(n * (n - 1) * variance / expected_squares) * estimate_t95(freedom) / estimate_t95(n - 1);
}

/* Trials that share a baseline are not independent, so the interval comes from how blocks differ,
 * unless there are too few of them. */
static struct estimate gain_by_block(const struct entry *entries, size_t count)
{
    struct estimate estimate = gain_of_pairs(entries, count, true);
    if (estimate.trials >= ESTIMATE_MIN_TRIALS || count < ESTIMATE_MIN_TRIALS)
        return estimate;
    estimate = gain_of_pairs(entries, count, false);
    return estimate_within(estimate, (estimate.gain - estimate.low) * shared_baseline_factor(entries, count));
}

static struct estimate gain_unpaired(const struct entry *entries, size_t count)
{
    struct estimate_trial *trials = g_new(struct estimate_trial, count);
    g_autoptr(GArray) bases = g_array_new(FALSE, FALSE, sizeof(struct estimate_trial));
    for (size_t i = 0; i < count; i++) {
        const struct entry *entry = &entries[i];
        trials[i] =
            (struct estimate_trial){entry->weight * entry->value.time, entry->weight * entry->value.count};
        if (i > 0 && entry->baseline == entry[-1].baseline)
            continue;
        struct trial_span span = entry->baseline->span;
        for (size_t j = 0; j < span.count; j++) {
            struct estimate_trial base = {span.trials[j].virtual_ns,
                                          span.trials[j].count * entry->baseline->unit};
            g_array_append_val(bases, base);
        }
    }
    struct estimate estimate =
        estimate_gain_unpaired(trials, count, (struct estimate_trial *)bases->data, bases->len);
    g_free(trials);
    return estimate;
}

static double mean_speedup(const struct entry *entries, size_t count)
{
    struct estimate_trial sum = {0};
    for (size_t i = 0; i < count; i++) {
        double weight = entries[i].weight * entries[i].value.count;
        add_to(&sum, weight * entries[i].trial->speedup, weight);
    }
    return sum.time / sum.count;
}

/* The gain if holding threads had cost no progress, or NAN where delays are unknown. */
static struct estimate most_gain(const struct entry *entries, size_t count, unsigned speedup)
{
    struct estimate_pair *pairs = g_new(struct estimate_pair, count);
    struct estimate_trial speedups = {0};
    for (size_t i = 0; i < count; i++) {
        const struct measurement *trial = entries[i].trial;
        const struct baseline *baseline = entries[i].baseline;
        double weight = entries[i].weight, share = weight / (double)baseline->span.count;
        /* A baseline's delay is what probes cost the host. A kernel's delay overlaps that, and does not add
         * to it. */
        double undelayed_ns = trial->on_gpu ? baseline->undelayed.count : baseline->undelayed.time;
        pairs[i] =
            (struct estimate_pair){weight * (trial->real_ns - trial->delay_ns), weight * trial->real_ns,
                                   share * undelayed_ns, share * baseline->undelayed.count};
        add_to(&speedups, pairs[i].count * trial->speedup, pairs[i].count);
    }
    struct estimate most = estimate_gain(pairs, count);
    g_free(pairs);
    return estimate_scaled(most, speedup * speedups.count / speedups.time);
}

/* No number of trials shrinks the model's own error. It grows with the delay for a unit of progress, which
 * is the virtual time that is left of one, by the ratio of delay to virtual time. */
static struct estimate with_model_error(struct estimate estimate, double most, unsigned speedup)
{
    if (!(most > 0) || isnan(estimate.low))
        return estimate;
    double delay = most < 100 ? fmin((100 - estimate.gain) * most / (100 - most), speedup) : speedup;
    return estimate_within(estimate, hypot(estimate.gain - estimate.low, MODEL_REACH * delay));
}

static double nearness(const struct measurement *trial, unsigned speedup)
{
    double distance = ((double)trial->speedup - speedup) / NEARBY_SPEEDUP;
    return exp(-distance * distance / 2);
}

struct estimate baselines_gain(const struct baselines *baselines, struct trial_span span, unsigned speedup)
{
    g_autoptr(GArray) store = g_array_new(FALSE, FALSE, sizeof(struct entry));
    struct entry *entries = (struct entry *)g_array_set_size(store, span.count)->data;
    struct estimate (*gain_of)(const struct entry *, size_t) = gain_by_block;
    size_t count = 0;
    bool elsewhere = false;
    for (const struct measurement *trial = span.trials; trial < span.trials + span.count; trial++) {
        const struct baseline *baseline = baselines_find(baselines, trial);
        if (!baseline)
            continue;
        entries[count++] = (struct entry){
            trial, baseline, nearness(trial, speedup), {trial->virtual_ns, trial->count * baseline->unit}};
        elsewhere |= trial->speedup != speedup;
        if (trial->unpaired)
            gain_of = gain_unpaired;
    }
    if (count == 0)
        return (struct estimate){NAN, NAN, NAN, 0};
    qsort(entries, count, sizeof(*entries), compare_entries);

    struct estimate estimate = gain_of(entries, count);
    double scale = 1;
    if (elsewhere && !isnan(estimate.gain)) {
        /* The slope of the curve is no noise: take it out, which leaves the sums as they are. */
        double mean = mean_speedup(entries, count);
        for (size_t i = 0; i < count; i++)
            entries[i].value.time +=
                entries[i].value.count * estimate.gain / 100 * (entries[i].trial->speedup / mean - 1);
        estimate = gain_of(entries, count);
        scale = speedup / mean;
    }
    estimate = estimate_scaled(estimate, scale);
    /* Holding threads brings no progress, so a throughput beyond what the delays stand for is noise. */
    struct estimate most = most_gain(entries, count, speedup);
    double excess = !span.trials->latency && most.high >= 0 ? fmax(estimate.gain - most.high, 0) : 0;
    estimate =
        (struct estimate){estimate.gain - excess, estimate.low - excess, estimate.high - excess, count};
    return with_model_error(estimate, most.gain, speedup);
}
