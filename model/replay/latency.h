/* Replays a service under one change, and reads off each endpoint's latency. */
#pragma once

#include "model/replay/headroom.h"

/* For each endpoint, LATENCY_FIGURES numbers. They are times, so they can be added and scaled. */
enum {
    LATENCY_MEAN,
    LATENCY_P50,
    LATENCY_P99,
    LATENCY_P99_LOW, /* the percentiles that chance could have put in its place */
    LATENCY_P99_HIGH,
    LATENCY_PIECES, /* what each piece of the time adds to the mean */
    LATENCY_FIGURES = LATENCY_PIECES + TRAFFIC_PIECES,
};

/* Adds to figures that are all zero. A `load` of 0 is the recorded one, with the recorded sort of clients.
 * `most` is the load at which it saturates. */
void latency_find(const struct traffic *traffic, const struct traffic_change *change, double load,
                  double most, double *figures);
