#include "analysis/confirm.h"

#include <math.h>

#define SHARP_PART (1.0 / 3) /* of the gain: trials that reach further confirm nothing */
#define CLEAR_TRIALS 6 /* fewer may agree among themselves by chance, and so displace no good forecast */
#define TOLERANCE 0.5  /* in points of gain: a smaller quarrel changes no decision */

/* The two methods side by side, averaged over the speedups that were tried. */
struct evidence {
    double forecast, forecast_reach, trials, trials_reach;
    size_t count;
};

static double reach_of(struct estimate estimate)
{
    return fmax(fmax(estimate.gain - estimate.low, estimate.high - estimate.gain), 1e-3);
}

static bool has_interval(struct estimate estimate)
{
    return isfinite(estimate.low);
}

/* Each speedup counts by how sharply its trials show the curve's slope. */
static struct evidence weigh(const struct result *result)
{
    struct evidence sum = {0};
    double total = 0, squares = 0;
    array_foreach(const struct curve_point, point, result->tried) {
        const struct answer *answer = result_forecast_at(result, point->speedup);
        if (!answer || !has_interval(point->estimate))
            continue;
        double reach = reach_of(point->estimate), weight = point->speedup / (reach * reach);
        total += weight;
        squares += weight * weight * reach * reach;
        sum.forecast += weight * answer->gain.gain;
        sum.forecast_reach += weight * (has_interval(answer->gain) ? reach_of(answer->gain) : INFINITY);
        sum.trials += weight * point->estimate.gain;
        sum.count += point->estimate.trials;
    }
    return (struct evidence){sum.forecast / total, sum.forecast_reach / total, sum.trials / total,
                             sqrt(squares) / total, sum.count};
}

enum bias {
    RUNS_LOW = 1,
    RUNS_HIGH = 2,
};

/* The ways in which trials are known to err on this target. docs/warnings.md has the reasons. */
static unsigned bias_of(const struct profile *profile)
{
    static const struct {
        const char *warning;
        unsigned bias;
    } causes[] = {
        {"hot-hooks", RUNS_LOW},         {"hot-progress-point", RUNS_LOW},
        {"short-rounds", RUNS_LOW},      {"held-sleepers", RUNS_LOW},
        {"spinning-unprobed", RUNS_LOW}, {"calls-unprobed", RUNS_LOW},
        {"idle-target", RUNS_HIGH},      {"outside-bottleneck", RUNS_HIGH},
        {"latency-unpaired", RUNS_HIGH}, {"threads-misplaced", RUNS_LOW | RUNS_HIGH},
    };
    unsigned bias = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(causes); i++)
        bias |= profile_has_warning(profile, causes[i].warning) ? causes[i].bias : 0;
    return bias;
}

static enum check check_of(const struct result *result, const struct analysis *analysis)
{
    struct evidence seen = weigh(result);
    if (!seen.count)
        return result->tried->len ? CHECK_INCONCLUSIVE : CHECK_NONE;
    double difference = seen.trials - seen.forecast;
    bool differ = fabs(difference) > hypot(seen.forecast_reach, seen.trials_reach) + TOLERANCE;
    unsigned bias = bias_of(analysis->profile);
    /* Biased trials agree with a forecast that errs as they do. */
    bool sure = !bias && seen.trials_reach <= fmax(SHARP_PART * fabs(seen.forecast), 2 * seen.forecast_reach);
    if (forecaster_is_poor(analysis->forecaster) || isinf(seen.forecast_reach))
        return differ ? CHECK_OVERRULED : sure ? CHECK_REPLACED : CHECK_INCONCLUSIVE;
    if (!differ)
        return sure ? CHECK_CONFIRMED : CHECK_INCONCLUSIVE;
    if (bias & (difference < 0 ? RUNS_LOW : RUNS_HIGH))
        return CHECK_UPHELD;
    return seen.count >= CLEAR_TRIALS ? CHECK_OVERRULED : CHECK_INCONCLUSIVE;
}

/* By their precision. Each has errors of its own that do not average out, so the interval is the narrower. */
static struct estimate blend(struct estimate forecast, struct estimate trials)
{
    double a = reach_of(forecast), b = reach_of(trials);
    double gain = forecast.gain + (trials.gain - forecast.gain) * a * a / (a * a + b * b);
    return (struct estimate){gain, gain - fmin(forecast.gain - forecast.low, trials.gain - trials.low),
                             fmin(gain + fmin(forecast.high - forecast.gain, trials.high - trials.gain), 100),
                             forecast.trials};
}

void confirm_result(struct result *result, const struct analysis *analysis)
{
    result->check = check_of(result, analysis);
    g_autoptr(GArray) sound = g_array_new(false, false, sizeof(struct curve_point));
    for (guint i = 0; i < result->tried->len; i++)
        if (has_interval(g_array_index(result->tried, struct curve_point, i).estimate))
            g_array_append_val(sound, g_array_index(result->tried, struct curve_point, i));
    const struct result by_trials = {.curve = sound};

    g_array_unref(result->curve);
    result->curve = g_array_new(false, false, sizeof(struct curve_point));
    for (guint i = 0; i < result->forecast->len; i++) {
        const struct forecast_point *forecast = &g_array_index(result->forecast, struct forecast_point, i);
        const struct curve_point *tried = curve_has(result->tried, forecast->speedup);
        struct curve_point point = {.speedup = forecast->speedup, .estimate = forecast->answer.gain};
        if (result_rests_on_trials(result)) {
            if (i > 0 && point.speedup > MAX(result_last_speedup(&by_trials), FORECAST_SPEEDUP) && !tried)
                continue;
            point.estimate = result_gain_at(&by_trials, point.speedup);
        } else if (result->check == CHECK_CONFIRMED && curve_has(sound, point.speedup)) {
            point.estimate = blend(point.estimate, tried->estimate);
        }
        point.estimate.trials = tried ? tried->estimate.trials : 0;
        g_array_append_val(result->curve, point);
    }
}
