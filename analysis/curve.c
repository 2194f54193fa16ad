/* A result's curves, and how they are read between and beyond their points. */
#include "analysis/analysis.h"

struct estimate curve_possible(struct estimate estimate)
{
    return (struct estimate){estimate.gain > 100 ? 100 : estimate.gain,
                             estimate.low > 100 ? 100 : estimate.low,
                             estimate.high > 100 ? 100 : estimate.high, estimate.trials};
}

struct estimate result_gain_at(const struct result *result, double speedup)
{
    struct curve_point from = {0};
    array_foreach(const struct curve_point, to, result->curve) {
        if (speedup == to->speedup)
            return to->estimate;
        if (speedup < to->speedup)
            return estimate_between(from.estimate, to->estimate,
                                    (speedup - from.speedup) / (to->speedup - from.speedup));
        from = *to;
    }
    return curve_possible(estimate_between((struct estimate){0}, from.estimate,
                                           result->levels_off_at ? 1 : speedup / from.speedup));
}

unsigned result_last_speedup(const struct result *result)
{
    return g_array_index(result->curve, struct curve_point, result->curve->len - 1).speedup;
}

const struct curve_point *curve_has(const GArray *curve, unsigned speedup)
{
    for (guint i = 0; i < curve->len; i++)
        if (g_array_index(curve, struct curve_point, i).speedup == speedup)
            return &g_array_index(curve, struct curve_point, i);
    return NULL;
}

const struct answer *result_forecast_at(const struct result *result, unsigned speedup)
{
    for (guint i = 0; i < result->forecast->len; i++)
        if (g_array_index(result->forecast, struct forecast_point, i).speedup == speedup)
            return &g_array_index(result->forecast, struct forecast_point, i).answer;
    return NULL;
}

bool result_rests_on_trials(const struct result *result)
{
    return !result->forecast->len || result->check == CHECK_OVERRULED || result->check == CHECK_REPLACED;
}

struct result *result_new(const struct profile_location *location, const struct profile_point *point)
{
    struct result *result = g_new(struct result, 1);
    *result = (struct result){.location = location,
                              .point = point,
                              .curve = g_array_new(false, false, sizeof(struct curve_point)),
                              .tried = g_array_new(false, false, sizeof(struct curve_point)),
                              .forecast = g_array_new(false, false, sizeof(struct forecast_point)),
                              .phase_scale = 1};
    return result;
}

void result_free(void *data)
{
    struct result *result = data;
    g_array_unref(result->curve);
    g_array_unref(result->tried);
    g_array_unref(result->forecast);
    g_free(result);
}
