/* The latencies of the recorded requests, as `diff` sets two profiles' against each other. Requests that are
 * close in time are slow together, so all intervals come from how pieces of the recordings differ. */
#pragma once

#include "analysis/forecaster.h"

enum figure {
    FIGURE_MEAN, /* of a throughput, the time for a unit of progress */
    FIGURE_P50,
    FIGURE_P99,
    FIGURES,
};

/* With its 95% interval, which is NAN where the requests are too few. */
struct percentile {
    double ns, low_ns, high_ns;
};

struct latencies {
    GArray *pieces; /* struct estimate_trial: the time that their requests took together */
    struct percentile p50, p99;
    double count, per_second;
    double cpu_ns; /* of the target, for one request; or NAN */
};

/* There may be no forecaster. Free the pieces. */
struct latencies latencies_find(const struct forecaster *forecaster, const struct profile_point *point);
struct latencies latencies_of_endpoint(const struct endpoint *endpoint);

/* A few slow stretches make most of a mean's error, so its interval reaches by a factor to each side. */
struct estimate latencies_mean_gain(const struct latencies *before, const struct latencies *after);

/* From one time to another, each with an error of its own. */
struct estimate latencies_gain(struct percentile before, struct percentile after);
