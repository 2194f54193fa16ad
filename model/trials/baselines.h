/* Sets trials against the baselines of their blocks. Pure. */
#pragma once

#include "model/estimate.h"
#include "profile/measurement.h"

/* The baselines of one block, for one progress point. */
struct baseline {
    struct trial_span span;
    struct estimate_trial sum;
    struct estimate_trial undelayed; /* real time less delay, over real time */
    double unit; /* its run's time for one unit of progress, which makes hosts comparable */
};

/* The trials must be in the order of ranking_sort(), and outlive it. */
struct baselines *baselines_new(struct trial_span trials);
void baselines_free(struct baselines *baselines);

/* NULL if the trial's block has no baseline that counts. */
const struct baseline *baselines_find(const struct baselines *baselines, const struct measurement *trial);

/* The gain at `speedup`. Trials at other speedups count for less the further away they are, and
 * are carried there along a straight line through the origin. A gain in throughput is at most
 * what the trials' delays can stand for, and the interval allows for the model's error in those. */
struct estimate baselines_gain(const struct baselines *baselines, struct trial_span span, unsigned speedup);

/* The mean time for one unit of progress, or for one request, with nothing sped up; or NAN. */
double baselines_cost_ns(const struct baselines *baselines, unsigned point);
