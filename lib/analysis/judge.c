#include "lib/analysis/judge.h"

#include <math.h>

/* In points of gain. The margins keep the chance findings among many candidates out of the verdicts. */
#define LEAST_GAIN 0.5
#define LEAST_LOSS 1.0
#define NEGLIGIBLE_GAIN 2.0

#define FLAT 0.25          /* a gain this small a part of the expected one is as good as none */
#define DISTINCT_PHASE 0.8 /* a scale above this is put down to chance */

double judge_sample_rate(const struct profile *profile)
{
    double samples = 0, real_ns = 0;
    for (size_t i = 0; i < profile->trials->len; i++) {
        const struct profile_trial *trial = &g_array_index(profile->trials, struct profile_trial, i);
        samples += trial->samples;
        real_ns += trial->real_ns;
    }
    return real_ns > 0 ? samples / real_ns : 0;
}

double judge_phase_scale(struct trial_span span, double sample_share, double sample_rate)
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

enum verdict judge_verdict(const struct result *result)
{
    double if_serial = result->sample_share * result->common_speedup / 100;
    if (result->common.low > LEAST_GAIN)
        return VERDICT_GAIN;
    if (result->common.high < -LEAST_LOSS)
        return VERDICT_WORSE;
    if (result->common.high < fmax(NEGLIGIBLE_GAIN, FLAT * if_serial))
        return VERDICT_NO_GAIN;
    return VERDICT_UNCLEAR;
}

/* Whether the curve stays flat after this point, and somewhere surely below its line so far. */
static bool levels_off(const struct curve_point *knee, const struct curve_point *last)
{
    double slope = knee->estimate.gain / knee->speedup;
    double ceiling =
        knee->estimate.gain + FLAT * fmin(slope * (last->speedup - knee->speedup), knee->estimate.gain);
    bool below_line = false;
    for (const struct curve_point *later = knee + 1; later <= last; later++) {
        if (!isnan(later->estimate.low) && later->estimate.gain > ceiling)
            return false;
        below_line |= later->estimate.high < knee->estimate.low / knee->speedup * later->speedup;
    }
    return below_line;
}

unsigned judge_levels_off_at(const struct result *result)
{
    const struct curve_point *curve = (const struct curve_point *)result->curve->data;
    const struct curve_point *last = curve + result->curve->len - 1;
    for (const struct curve_point *knee = curve; result->verdict == VERDICT_GAIN && knee < last; knee++)
        if (knee->estimate.low > 0 && levels_off(knee, last))
            return knee->speedup;
    return 0;
}

const char *verdict_name(enum verdict verdict)
{
    static const char *const names[] = {
        [VERDICT_GAIN] = "gain",
        [VERDICT_UNCLEAR] = "unclear",
        [VERDICT_NO_GAIN] = "no-gain",
        [VERDICT_WORSE] = "worse",
    };
    return names[verdict];
}
