#include "lib/analysis/baselines.h"
#include "lib/analysis/judge.h"

#include <math.h>

#define PREFERRED_SPEEDUP 50
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_trials(const void *left, const void *right)
{
    const struct profile_trial *a = left, *b = right;
    if (a->point != b->point)
        return ORDER(a->point, b->point);
    if (a->location != b->location)
        return ORDER(a->location ? a->location->index + 1 : 0, b->location ? b->location->index + 1 : 0);
    if (a->speedup != b->speedup)
        return ORDER(a->speedup, b->speedup);
    return ORDER(a->block, b->block);
}

static int compare_waits(const void *left, const void *right)
{
    const struct profile_wait *const *a = left, *const *b = right;
    return ORDER((*b)->wait_ns, (*a)->wait_ns);
}

/* By the lower bound; those without an interval come last. */
static int compare_results(const void *left, const void *right)
{
    const struct estimate *a = &(*(struct result *const *)left)->common;
    const struct estimate *b = &(*(struct result *const *)right)->common;
    if (isnan(a->low) != isnan(b->low))
        return isnan(a->low) ? 1 : -1;
    return isnan(a->low) ? ORDER(b->gain, a->gain) : ORDER(b->low, a->low);
}

static bool same_point(const struct profile_trial *a, const struct profile_trial *b)
{
    return a->point == b->point;
}

static bool same_location(const struct profile_trial *a, const struct profile_trial *b)
{
    return a->location == b->location;
}

static bool same_speedup(const struct profile_trial *a, const struct profile_trial *b)
{
    return a->speedup == b->speedup;
}

/* Splits off the leading trials that are alike. */
static struct trial_span take(struct trial_span *rest,
                              bool (*alike)(const struct profile_trial *, const struct profile_trial *))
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
            abs(speedup - PREFERRED_SPEEDUP) <= abs(best - PREFERRED_SPEEDUP))
            best = speedup;
    return best;
}

static struct estimate scaled_gain(const struct analysis *analysis, const struct result *result,
                                   struct trial_span span, unsigned speedup)
{
    return estimate_scaled(baselines_gain(analysis->baselines, span, speedup), result->phase_scale);
}

static void measure_curve(const struct analysis *analysis, struct result *result, struct trial_span rest)
{
    while (rest.count) {
        struct curve_point point = {.span = take(&rest, same_speedup)};
        point.speedup = point.span.trials->speedup;
        point.estimate = scaled_gain(analysis, result, point.span, point.speedup);
        if (!isnan(point.estimate.gain))
            g_array_append_val(result->curve, point);
    }
}

/* The trials at the common speedup stand alone, unless the others know much more than they do. */
static void measure_common(const struct analysis *analysis, struct result *result, struct trial_span span)
{
    struct estimate nearby = scaled_gain(analysis, result, span, result->common_speedup);
    result->common = nearby;
    result->interpolated = true;
    for (size_t i = 0; i < result->curve->len; i++) {
        const struct curve_point *point = &g_array_index(result->curve, struct curve_point, i);
        double width = point->estimate.high - point->estimate.low;
        if (point->speedup == result->common_speedup &&
            (isnan(nearby.low) || width <= 2 * (nearby.high - nearby.low) ||
             point->span.count == span.count)) {
            result->common = point->estimate;
            result->interpolated = false;
        }
    }
}

static void result_free(void *data)
{
    struct result *result = data;
    g_array_unref(result->curve);
    g_free(result);
}

static void add_result(struct analysis *analysis, struct trial_span span, unsigned speedup,
                       double sample_rate)
{
    const struct profile *profile = analysis->profile;
    const struct profile_location *location = span.trials->location;
    double share = profile->samples > 0 ? fmin(100 * location->samples / profile->samples, 100) : 0;
    bool on_cpu = !g_str_equal(location->kind, "gpu");
    struct result *result = g_new(struct result, 1);
    *result = (struct result){
        .location = location,
        .point = profile->points.rows->pdata[span.trials->point],
        .sample_share = share,
        .curve = g_array_new(FALSE, FALSE, sizeof(struct curve_point)),
        .common_speedup = speedup,
        .phase_scale = on_cpu ? judge_phase_scale(span, share, sample_rate) : 1,
    };
    measure_curve(analysis, result, span);
    measure_common(analysis, result, span);
    if (result->curve->len == 0 || !isfinite(result->common.gain)) {
        result_free(result);
        return;
    }
    result->verdict = judge_verdict(result);
    result->levels_off_at = judge_levels_off_at(result);
    g_ptr_array_add(analysis->results, result);
}

struct analysis *analysis_new(struct profile *profile)
{
    g_array_sort(profile->trials, compare_trials);
    g_ptr_array_sort(profile->waits.rows, compare_waits);
    struct analysis *analysis = g_new(struct analysis, 1);
    *analysis =
        (struct analysis){profile, baselines_new(profile), g_ptr_array_new_with_free_func(result_free)};

    double sample_rate = judge_sample_rate(profile);
    struct trial_span rest = {(const struct profile_trial *)profile->trials->data, profile->trials->len};
    while (rest.count) {
        struct trial_span of_point = take(&rest, same_point);
        unsigned speedup = common_speedup(of_point);
        while (of_point.count) {
            struct trial_span span = take(&of_point, same_location);
            if (span.trials->location)
                add_result(analysis, span, speedup, sample_rate);
        }
    }
    g_ptr_array_sort(analysis->results, compare_results);
    analysis_warn(analysis);
    return analysis;
}

void analysis_free(struct analysis *analysis)
{
    if (!analysis)
        return;
    g_ptr_array_unref(analysis->results);
    baselines_free(analysis->baselines);
    g_free(analysis);
}

void analysis_cleanup(struct analysis **analysis)
{
    analysis_free(*analysis);
}

const struct result *analysis_leader(const struct analysis *analysis, const struct profile_point *point)
{
    for (size_t i = 0; i < analysis->results->len; i++) {
        const struct result *result = analysis->results->pdata[i];
        if (result->point == point)
            return result;
    }
    return NULL;
}
