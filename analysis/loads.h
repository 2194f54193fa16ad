/* An endpoint's latency after a change, and against the load. */
#pragma once

#include "analysis/forecaster.h"
#include "analysis/service.h"

struct latency {
    double mean_ns, p50_ns, p99_ns; /* NAN beyond capacity */
};

/* By an inquiry that has been answered. Where the requests are too few to tell, the percentiles move as the
 * mean does. */
struct latency loads_latency(const struct endpoint *endpoint, const struct inquiry *inquiry);

/* Each holds a struct inquiry, answered, for the same round factors of the recorded load, rising. */
struct load_curves {
    GArray *before;
    GArray *after; /* NULL if nothing but the load changes */
};

/* Up to the higher of the two capacities. `changes` has been answered, or is NULL. Without a service, both
 * are NULL. */
struct load_curves loads_curves(const struct forecaster *forecaster, const struct inquiry *changes);
void load_curves_clear(struct load_curves *curves);
#define auto_load_curves __attribute__((cleanup(load_curves_clear))) struct load_curves

/* Whether it changes more than the load. */
bool loads_changes_service(const struct inquiry *inquiry);
