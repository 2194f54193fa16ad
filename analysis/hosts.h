/* Which hosts differ from the others, in a profile of one service on several. It goes by forecasts alone. */
#pragma once

#include "analysis/analysis.h"

/* In percent: gains, or under an open load the CPU time saved. */
struct host_difference {
    const struct result *result;
    struct estimate here, usual; /* the second is that of the median among the other hosts */
};

struct host {
    const char *name;
    GArray *runs;        /* guint: places among the forecaster's */
    bool borrowed_names; /* so it is compared only with its like */
    GArray *differences; /* struct host_difference, the largest first */
};

/* struct host, those that differ most first. Empty unless recordings come from two hosts or more. */
GPtrArray *hosts_compare(const struct analysis *analysis);
