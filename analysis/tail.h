/* What the slowest 1% of an endpoint's requests did that the others did not. */
#pragma once

#include "analysis/breakdown.h"

struct cause {
    const struct expense *expense;
    double extra_ns; /* for each slow request. Of a call that has causes within, what none of them has. */
    bool more_calls; /* they made more of these calls, rather than slower ones */
    const char *function;          /* of running: where most of the extra went; or NULL */
    const struct endpoint *behind; /* of queueing: whose requests had the threads or CPUs most; or NULL */
    double behind_share;
};

struct slowest {
    GArray *causes;          /* the largest first; none with too few requests */
    struct journey *example; /* a slow request that shows the first cause; NULL without any request */
};

struct slowest tail_find(const struct breakdowns *breakdowns, const struct breakdown *breakdown);
void tail_clear(struct slowest *tail);
#define auto_tail __attribute__((cleanup(tail_clear))) struct slowest

/* The function with most of a running expense's time, or of its extra time; or NULL. */
const char *expense_function(const struct expense *expense);
