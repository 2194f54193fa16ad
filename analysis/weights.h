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
