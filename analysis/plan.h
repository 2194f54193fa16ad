/* Finds few changes that together bring a gain, also where none of them brings anything alone. */
#pragma once

#include "analysis/forecaster.h"

#define PLAN_GOAL 10 /* by default */

/* What is to be reached: a gain if there is one, else a 99th percentile, else room for the load. */
struct goal {
    const struct profile_point *point; /* with a 99th percentile, the capacity's stands for every endpoint */
    double gain, p99_ns;               /* either may be 0 */
    double load;                       /* as in struct inquiry */
    double speedup;                    /* of each location, in percent */
    bool threads;                      /* a pool may get more */
};

struct plan_step {
    const struct subject *subject;   /* or NULL, and then */
    const struct service_pool *pool; /* this gets */
    unsigned threads;                /* so many in all */

    /* With the steps before it: */
    struct estimate gain;     /* at the goal's point */
    double p99_ns;            /* the highest of the goal's endpoints; NAN beyond capacity */
    struct headroom headroom; /* valid with a service */
    double score;             /* the higher, the nearer the goal */
};

struct plan {
    struct goal goal;
    GArray *steps;
    bool reached;          /* if not, the steps bring most of what can be had */
    struct plan_step last; /* what they bring, also if there is none */
    struct plan_step most; /* what all changes together would */
};

/* Free the steps. */
struct plan plan_search(const struct forecaster *forecaster, const struct goal *goal);

/* For a gain, by faster locations alone. The goal and the speedup are percentages above 0. */
struct plan plan_find(const struct forecaster *forecaster, const struct profile_point *point, double goal,
                      double speedup);
