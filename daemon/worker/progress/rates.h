/* The rate of a point, from windows in which it was counted. Pure.
 *
 * A probe that costs little leaves the target as it was, and the rate is the passes over the time. A dear one
 * slows the target in the very windows in which it counts. But the passes for each nanosecond of the target's
 * own CPU time stay the same, and the CPU time that it uses when left alone is known from other windows. */
#pragma once

#include <stdbool.h>

struct rate_window {
    double passes, length_ns;
    double cpu_ns, cost_ns; /* of the whole target; the first includes the second */
};

/* Sums over the windows, each with a weight w and a rate r. Start with zeros. */
struct rate {
    bool dear;
    double windows, w, wr, ww, wwr, wwrr;
    double w_doubt;    /* how far an error in the probe's cost could move wr */
    double wr_swamped; /* of those that were nearly all cost, and so give only a least rate */
};

/* For each second. `high` is INFINITY where only a least rate is known. */
struct rate_estimate {
    double rate, low, high;
};

void rate_add(struct rate *rate, struct rate_window window);
struct rate_estimate rate_estimate(const struct rate *rate, double busy_cpus);
