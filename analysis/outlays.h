/* The time that a service spends in each location for a set of requests, so that `diff` can tell what became
 * faster although the two profiles had another rate or mix. */
#pragma once

#include "analysis/forecaster.h"

struct outlay {
    const struct subject *subject;
    double ns;       /* run or waited in a second, at the rates before, for the endpoints that both have */
    bool measurable; /* it is enough of some endpoint's time that a change in it is more than chance */
};

/* Of `forecaster`, which is one of the other two. NULL unless both answer requests. Free it. */
GArray *outlays_find(const struct forecaster *forecaster, const struct forecaster *before,
                     const struct forecaster *after);

/* By path, the samples of other tiers while they served the calls that `wait` is for. Free it. */
double *outlays_serving(const struct forecaster *forecaster, const struct subject *wait);

double outlays_sum(const double *by_path, const struct subject *subject);
