/* The gain that a set of trials shows over their baselines, with its 95% interval. Pure.
 * Trials are pooled as total time over total progress, so one without any progress still counts. */
#pragma once

#include "model/trials/tunables.h"

#include <stddef.h>

/* A probe is timed on the worker. In the target, with other caches, it may cost this much more or less. */
#define ESTIMATE_COST_DOUBT 0.2

#define FORECAST_LEAST_GAIN 0.1 /* a forecast is sure if its interval lies above this */

/* One trial and its block's pooled baseline. Pairs count as independent, so add up trials of the
 * same kind that share a baseline into one pair. */
struct estimate_pair {
    double time, count, base_time, base_count;
};

/* In percent. `low` and `high` are NAN with too few trials, and `gain` too without any progress. */
struct estimate {
    double gain, low, high;
    size_t trials;
};

/* Whatever a trial and its baseline have in common, such as drift, cancels. */
struct estimate estimate_gain(const struct estimate_pair *pairs, size_t count);

struct estimate_trial {
    double time, count;
};

/* For trials that did not run in blocks. */
struct estimate estimate_gain_unpaired(const struct estimate_trial *trials, size_t count,
                                       const struct estimate_trial *baselines, size_t baseline_count);

/* The same gain, with an interval that reaches so far to each side, but not past 100. */
struct estimate estimate_within(struct estimate estimate, double reach);

/* The gain and its interval, times a positive factor. */
struct estimate estimate_scaled(struct estimate estimate, double factor);

/* So far along the straight line from one to the other. */
struct estimate estimate_between(struct estimate from, struct estimate to, double part);

/* How many standard errors a two-sided 95% interval reaches, by Student's t. */
double estimate_t95(double degrees_of_freedom);
