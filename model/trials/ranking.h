/* Ranks locations by their trials. The planner and the report both take their leader from here. Pure. */
#pragma once

#include "model/trials/baselines.h"

struct curve_point {
    unsigned speedup;
    struct estimate estimate;
    struct trial_span span;
};

/* One location, for one progress point. */
struct ranked {
    uint32_t location;
    unsigned point;
    GArray *curve;        /* of struct curve_point, rising by speedup; never empty */
    unsigned speedup;     /* at which all locations of this progress point are compared */
    struct estimate gain; /* there */
    bool interpolated;    /* it draws on trials at other speedups */
    double phase_scale;   /* below 1 if tried in a phase of its own; the gains include it */
};

/* Orders an array of struct measurement by point, location, speedup and block. */
struct trial_span ranking_sort(GArray *trials);

/* A location's percentage of all samples, or 0 if it runs on no CPU. */
typedef double ranking_share_fn(const void *context, uint32_t location);

/* An array of struct ranked, best first. The trials must be sorted, and the baselines theirs. */
GArray *ranking_new(struct trial_span trials, const struct baselines *baselines, ranking_share_fn *share_of,
                    const void *context);
