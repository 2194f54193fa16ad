#include "analysis/regressions.h"

#include <math.h>

#define RISK 0.025 /* of one side of a 95% interval */

/* The chance that Student's t lies beyond tan(angle) times the root of its degrees of freedom. */
static double beyond(double angle, unsigned freedom)
{
    double within = freedom % 2 ? angle * M_2_PI : 0;
    double term = sin(angle) * (freedom % 2 ? cos(angle) * M_2_PI : 1);
    for (unsigned n = 2 + freedom % 2; n <= freedom; n += 2) {
        within += term;
        term *= pow(cos(angle), 2) * (n - 1) / n;
    }
    return (1 - within) / 2;
}

static double reach(double risk, unsigned freedom)
{
    double low = 0, high = M_PI_2;
    while (high - low > 1e-9)
        *(beyond((low + high) / 2, freedom) > risk ? &low : &high) = (low + high) / 2;
    return tan(low);
}

/* By Bonferroni's rule, each of so many figures gets its part of the risk. */
static double least_loss(struct estimate gain, unsigned pieces, unsigned figures)
{
    unsigned freedom = CLAMP(pieces, ESTIMATE_MIN_TRIALS, 100) - 1;
    double ratio = 1 - gain.gain / 100, least = fmax(1 - gain.high / 100, 0);
    return 100 * (ratio * pow(least / ratio, reach(RISK / figures, freedom) / reach(RISK, freedom)) - 1);
}

GArray *regressions_find(const struct comparisons *comparisons, double percent)
{
    unsigned figures = 0;
    ptr_array_foreach(const struct comparison, comparison, comparisons->points)
        for (enum figure figure = 0; figure < FIGURES; figure++)
            figures += !isnan(comparison->figures[figure].same_load.high);
    GArray *found = g_array_new(false, false, sizeof(struct regression));
    ptr_array_foreach(const struct comparison, comparison, comparisons->points) {
        struct regression worst = {.percent = percent};
        for (enum figure figure = 0; figure < FIGURES; figure++) {
            struct estimate gain = comparison->figures[figure].same_load;
            double loss = gain.high < 0 ? least_loss(gain, comparison->pieces, figures) : NAN;
            if (loss > worst.percent)
                worst = (struct regression){comparison, figure, loss};
        }
        if (worst.comparison)
            g_array_append_val(found, worst);
    }
    return found;
}
