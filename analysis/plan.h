/* Finds few changes that together bring a gain, also where none of them brings anything alone. */
#pragma once

#include "analysis/forecaster.h"

#define PLAN_GOAL 10 /* by default */

struct plan_step {
    const struct subject *subject;
    struct estimate gain; /* with the steps before it */
};

struct plan {
    GArray *steps;
    bool reached;         /* if not, the steps bring most of what can be had */
    struct estimate most; /* with every location faster */
};

/* The goal and each step's speedup are percentages above 0. Free the steps. */
struct plan plan_find(const struct forecaster *forecaster, const struct profile_point *point, double goal,
                      double speedup);
