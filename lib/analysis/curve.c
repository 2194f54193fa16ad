/* Reading a speedup curve between and beyond its points. */
#include "lib/analysis/analysis.h"

static struct estimate between(struct estimate from, struct estimate to, double part)
{
    return (struct estimate){from.gain + part * (to.gain - from.gain), from.low + part * (to.low - from.low),
                             from.high + part * (to.high - from.high), from.trials + to.trials};
}

struct estimate result_gain_at(const struct result *result, double speedup)
{
    struct curve_point from = {0};
    for (size_t i = 0; i < result->curve->len; i++) {
        const struct curve_point *to = &g_array_index(result->curve, struct curve_point, i);
        if (speedup == to->speedup)
            return to->estimate;
        if (speedup < to->speedup)
            return between(from.estimate, to->estimate,
                           (speedup - from.speedup) / (to->speedup - from.speedup));
        from = *to;
    }
    return between((struct estimate){0}, from.estimate, result->levels_off_at ? 1 : speedup / from.speedup);
}

unsigned result_last_speedup(const struct result *result)
{
    return g_array_index(result->curve, struct curve_point, result->curve->len - 1).speedup;
}
