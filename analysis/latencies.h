/* The latencies of the recorded requests, as `diff` sets two profiles' against each other. Requests that are
 * close in time are slow together, so all intervals come from how pieces of the recordings differ. */
#pragma once

#include "analysis/forecaster.h"

/* A 99th percentile, and its 95% interval. Each is NAN where the requests are too few. */
struct tail {
    double ns, low_ns, high_ns;
};

struct latencies {
    GArray *pieces; /* struct estimate_trial: the time that their requests took together */
    struct tail tail;
    double cpu_ns; /* of the target, for one request; or NAN */
};

/* There may be no forecaster. Free the pieces. */
struct latencies latencies_find(const struct forecaster *forecaster, const struct profile_point *point);

struct estimate latencies_tail_gain(struct tail before, struct tail after);
