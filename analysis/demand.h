/* Whether two profiles of a service were under the same load, and what a difference in it does by itself. */
#pragma once

#include "analysis/latencies.h"

/* Requests a second. */
struct rates {
    double before, after;
    double change, low, high; /* in percent, with the 95% interval of random arrivals */
    bool differs;             /* by more than chance, and by more than a load generator's runs do */
};

/* `seen` is how many requests each rate rests on. */
struct rates rates_compare(double before, double seen_before, double after, double seen_after);

/* Its requests stand for unequal parts of the time, so its rate is only as sure as one of so many. */
double demand_seen(const struct endpoint *endpoint);

struct demand {
    struct rates requests;
    bool differs;       /* in the rate, in the mix of endpoints, or in the number of a benchmark's clients */
    bool closed;        /* both had a benchmark's clients, so the load is how many requests wait at once */
    double least, most; /* the later load over the earlier, however requests are weighed */
    double mix[2];      /* the least and the most of that for one request */
    struct answer *answers[2]; /* for `least` and `most`: the busier profile's gains at the other's load */
};

/* Zeroed unless both answer requests. Either may be NULL. */
struct demand demand_compare(const struct forecaster *before, const struct forecaster *after);
void demand_free_answers(struct demand *demand);

/* A measured gain without the part that the loads brought, for an endpoint or for the capacity. */
struct estimate demand_discount(const struct demand *demand, const struct profile_point *before,
                                const struct profile_point *after, enum figure figure,
                                struct estimate measured);

/* NULL if it has none of that name, or there is no service. */
const struct endpoint *demand_endpoint(const struct forecaster *forecaster, const char *name);
