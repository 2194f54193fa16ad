#include "analysis/judge.h"

#include <math.h>

/* In points of gain. The margins keep the chance findings among many candidates out of the verdicts. */
#define LEAST_GAIN 0.5
#define LEAST_LOSS 1.0
#define NEGLIGIBLE_GAIN 2.0
#define NEGLIGIBLE_FORECAST 0.2 /* forecasts are sharp enough to rank a flat profile */

#define FLAT 0.25 /* a gain this small a part of the expected one is as good as none */

enum verdict judge_verdict(const struct result *result)
{
    double if_serial = result->sample_share * result->common_speedup / 100;
    bool by_trials = result_rests_on_trials(result);
    if (result->common.low > (by_trials ? LEAST_GAIN : FORECAST_LEAST_GAIN))
        return VERDICT_GAIN;
    if (result->common.high < -LEAST_LOSS)
        return VERDICT_WORSE;
    if (result->common.high < fmax(by_trials ? NEGLIGIBLE_GAIN : NEGLIGIBLE_FORECAST, FLAT * if_serial))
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

struct rank {
    int group;
    double merit;
};

/* Only sure forecasts go by their lower bound. Among bounds near or below nothing, the code that hardly runs
 * would come first, for its narrow interval. */
static struct rank rank_of(const struct standing *standing)
{
    const struct estimate *worth = &standing->worth;
    if (isnan(worth->low))
        return (struct rank){3, worth->gain};
    if (worth->gain < FORECAST_LEAST_GAIN)
        return (struct rank){2, standing->samples};
    if (worth->low <= FORECAST_LEAST_GAIN)
        return (struct rank){1, standing->by_trials ? worth->low : worth->gain};
    return (struct rank){0, worth->low};
}

int judge_order(const struct standing *a, const struct standing *b)
{
    struct rank first = rank_of(a), second = rank_of(b);
    return first.group - second.group ?: ORDER(second.merit, first.merit);
}
