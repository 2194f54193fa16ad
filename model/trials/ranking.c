#include "model/trials/ranking.h"

#include "model/table.h"

#include <math.h>

static int compare_trials(const void *left, const void *right)
{
    const struct measurement *a = left, *b = right;
    if (a->point != b->point)
        return ORDER(a->point, b->point);
    if (a->location != b->location)
        return ORDER(a->location, b->location);
    if (a->speedup != b->speedup)
        return ORDER(a->speedup, b->speedup);
    return ORDER(a->block, b->block);
}

struct trial_span ranking_sort(GArray *trials)
{
    g_array_sort(trials, compare_trials);
    return (struct trial_span){(const struct measurement *)trials->data, trials->len};
}

/* By the lower bound; those without an interval come last. */
static int compare_ranked(const void *left, const void *right)
{
    const struct estimate *a = &((const struct ranked *)left)->gain,
                          *b = &((const struct ranked *)right)->gain;
    if (isnan(a->low) != isnan(b->low))
        return isnan(a->low) ? 1 : -1;
    return isnan(a->low) ? ORDER(b->gain, a->gain) : ORDER(b->low, a->low);
}

static bool same_point(const struct measurement *a, const struct measurement *b)
{
    return a->point == b->point;
}

static bool same_location(const struct measurement *a, const struct measurement *b)
{
    return a->location == b->location;
}

static bool same_speedup(const struct measurement *a, const struct measurement *b)
{
    return a->speedup == b->speedup;
}

/* Splits off the leading trials that are alike. */
static struct trial_span take(struct trial_span *rest,
                              bool (*alike)(const struct measurement *, const struct measurement *))
{
    struct trial_span head = {rest->trials, 1};
    while (head.count < rest->count && alike(head.trials, head.trials + head.count))
        head.count++;
    *rest = (struct trial_span){rest->trials + head.count, rest->count - head.count};
    return head;
}

/* Of the speedups that many locations were tried at, the one nearest to a half. */
static unsigned common_speedup(struct trial_span of_point)
{
    unsigned locations[101] = {0};
    while (of_point.count)
        for (struct trial_span rest = take(&of_point, same_location); rest.count;)
            locations[take(&rest, same_speedup).trials->speedup]++;

    unsigned most = 0;
    for (int speedup = 1; speedup <= 100; speedup++)
        most = MAX(most, locations[speedup]);
    int best = 0;
    for (int speedup = 1; speedup <= 100; speedup++)
        if (2 * locations[speedup] > most &&
            abs(speedup - SEARCH_SPEEDUP_PCT) <= abs(best - SEARCH_SPEEDUP_PCT))
            best = speedup;
    return best;
}

/* The target's samples in a nanosecond. */
static double sample_rate_of(struct trial_span span)
{
    double samples = 0, real_ns = 0;
    for (size_t i = 0; i < span.count; i++) {
        samples += span.trials[i].samples;
        real_ns += span.trials[i].real_ns;
    }
    return real_ns > 0 ? samples / real_ns : 0;
}

/* The part of the run that these trials of one location stand for, from 0 to 1. */
static double phase_scale(struct trial_span span, double sample_share, double sample_rate)
{
    double hits = 0, samples = 0, real_ns = 0, squares = 0, n = (double)span.count;
    for (size_t i = 0; i < span.count; i++) {
        hits += span.trials[i].hits;
        samples += span.trials[i].samples;
        real_ns += span.trials[i].real_ns;
    }
    if (span.count < ESTIMATE_MIN_TRIALS || hits == 0 || samples == 0 || sample_share == 0)
        return 1;

    double overall = sample_share / 100, own = hits / samples;
    for (size_t i = 0; i < span.count; i++)
        squares += pow((span.trials[i].hits - own * span.trials[i].samples) / samples, 2);
    if (own - estimate_t95(n - 1) * sqrt(squares * n / (n - 1)) <= overall)
        return 1;

    /* Holding other threads raises the location's share too, but not its samples in a second. */
    double scale = fmax(overall / own, overall * sample_rate * real_ns / hits);
    return scale < DISTINCT_PHASE ? scale : 1;
}

/* The trials at the common speedup stand alone, unless the others know much more than they do. */
static void measure(struct ranked *ranked, const struct baselines *baselines, struct trial_span span)
{
    struct estimate nearby =
        estimate_scaled(baselines_gain(baselines, span, ranked->speedup), ranked->phase_scale);
    ranked->gain = nearby;
    ranked->interpolated = true;
    for (struct trial_span rest = span; rest.count;) {
        struct curve_point point = {.span = take(&rest, same_speedup)};
        point.speedup = point.span.trials->speedup;
        point.estimate =
            estimate_scaled(baselines_gain(baselines, point.span, point.speedup), ranked->phase_scale);
        if (isnan(point.estimate.gain))
            continue;
        g_array_append_val(ranked->curve, point);
        double width = point.estimate.high - point.estimate.low;
        if (point.speedup == ranked->speedup &&
            (isnan(nearby.low) || width <= 2 * (nearby.high - nearby.low) ||
             point.span.count == span.count)) {
            ranked->gain = point.estimate;
            ranked->interpolated = false;
        }
    }
}

static void ranked_clear(void *ranked)
{
    g_array_unref(((struct ranked *)ranked)->curve);
}

GArray *ranking_new(struct trial_span trials, const struct baselines *baselines, ranking_share_fn *share_of,
                    const void *context)
{
    GArray *ranking = g_array_new(false, false, sizeof(struct ranked));
    g_array_set_clear_func(ranking, ranked_clear);
    double sample_rate = sample_rate_of(trials);
    while (trials.count) {
        struct trial_span of_point = take(&trials, same_point);
        unsigned speedup = common_speedup(of_point);
        while (of_point.count && of_point.trials->speedup) { /* the baselines come last */
            struct trial_span span = take(&of_point, same_location);
            struct ranked ranked = {
                .location = span.trials->location,
                .point = span.trials->point,
                .curve = g_array_new(false, false, sizeof(struct curve_point)),
                .speedup = speedup,
                .phase_scale = phase_scale(span, share_of(context, span.trials->location), sample_rate),
            };
            measure(&ranked, baselines, span);
            if (ranked.curve->len && isfinite(ranked.gain.gain))
                g_array_append_val(ranking, ranked);
            else
                ranked_clear(&ranked);
        }
    }
    g_array_sort(ranking, compare_ranked);
    return ranking;
}
