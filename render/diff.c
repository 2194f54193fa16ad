#include "render/diff.h"

#include "render/words.h"

#include <math.h>

static char *service_load(const struct demand *demand)
{
    struct rates rates = demand->requests;
    g_autofree char *how =
        demand->closed  ? g_strdup("the clients had another number or mix of requests under way")
        : rates.differs ? g_strdup_printf("requests went from %s to %s a second",
                                          words_count(rates.before).text, words_count(rates.after).text)
                        : g_strdup("it has another mix of endpoints");
    return g_strdup_printf(
        "The load differs: %s. What that explains counts as neither a fix nor a regression.", how);
}

char *diff_load(const struct diff *diff, const struct comparison *comparison)
{
    struct estimate gain = comparison->figures[FIGURE_MEAN].measured;
    if (comparison->of_service)
        return diff->comparisons->demand.differs ? service_load(&diff->comparisons->demand) : NULL;
    if (comparison->rates.differs)
        return g_strdup_printf(
            "Requests went from %s to %s a second. Unless the change did that, the load differs, "
            "and may have moved the latency.",
            words_count(comparison->rates.before).text, words_count(comparison->rates.after).text);
    if (comparison->open_load && (gain.low > 0 || gain.high < 0))
        return g_strdup("Arrivals or waits set this throughput now, so it may be the load that differs.");
    return NULL;
}

char *diff_regression(const struct diff *diff, const struct regression *regression)
{
    const struct comparison *comparison = regression->comparison;
    const struct profile_point *point = comparison->point;
    g_autofree char *load = diff_load(diff, comparison);
    g_autofree char *measure = comparison->of_service && !point->latency
                                   ? g_strdup("the time for each request at capacity")
                               : regression->figure == FIGURE_MEAN
                                   ? words_measure(point)
                                   : g_strconcat(regression->figure == FIGURE_P50 ? "the median latency of "
                                                                                  : "the 99th percentile of ",
                                                 point->label, NULL);
    return g_strdup_printf("%s is worse by at least %.1f%%%s%s", measure, regression->percent,
                           load ? ". " : "", load ?: "");
}
