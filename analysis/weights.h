/* A profile's gains, spread over the stacks that they come from, for flame graphs. */
#pragma once

#include "analysis/analysis.h"

struct weight {
    const struct result *result;
    const struct profile_frame *const *frames; /* innermost first */
    size_t depth;
    double
        share; /* of 1. Those of a location add up to its gain; under an open load, to the CPU time saved. */
};

/* struct weight. Trees are left out, since they overlap the locations below them. */
GArray *weights_find(const struct analysis *analysis);

/* What is no code gets a frame of its own, on top of the stack that it has. This is its name, or NULL. */
const char *weight_leaf(const struct weight *weight);

/* What the shares are of. */
struct weights_time {
    double start_ns;  /* of the first run, since 1970; 0 if none tells */
    double length_ns; /* of all runs; a second if none tells, as Coz's do not */
};

struct weights_time weights_time(const struct profile *profile);
