/* The path that limits a job, from its start to its end, as a short list of steps. */
#pragma once

#include "analysis/forecaster.h"

/* One long step, or the short ones between two long ones. */
struct stretch {
    const struct profile_location *longest;
    unsigned steps;
    double start_ns, ns; /* when the path comes to it, and how much of the path it is */
    double share;        /* the same in percent */
};

/* In the order of time. NULL unless it is a job, and empty if that was not recorded without a gap. */
GArray *route_find(const struct forecaster *forecaster);
