/* Two profiles of one program, from before and after a change: what the change brought, what had
 * been predicted for it, and what to work on next. All figures are percentages. */
#pragma once

#include "analysis/analysis.h"
#include "analysis/latencies.h"

enum outcome {
    OUTCOME_UNKNOWN,      /* there is no prediction */
    OUTCOME_INCONCLUSIVE, /* the measurement cannot tell it from no gain */
    OUTCOME_CAME_TRUE,
    OUTCOME_FELL_SHORT,
    OUTCOME_EXCEEDED,
};

/* One location that was tried in either profile. */
struct change {
    const struct profile_location *location;
    const struct result *before, *after; /* either may be NULL */
    double share_before, share_after;
    double speedup; /* how much less time it takes for a unit of progress; NAN if unknown */
};

struct comparison {
    const struct profile_point *point;
    double before_ns, after_ns;         /* for one unit of progress, or one request */
    struct estimate measured;           /* the gain from before to after */
    double p99_before_ns, p99_after_ns; /* NAN but for a recorded latency with requests enough */
    struct estimate p99;
    GArray *changes; /* of struct change, in the order of the ranking before */

    const struct change *changed; /* the location that was made faster, or NULL */
    struct estimate predicted;    /* its gain before, at the speedup that it has had */
    size_t along;      /* locations of code that became faster along with a wait, and are in its prediction */
    bool extrapolated; /* that speedup is beyond those tried */
    enum outcome outcome;

    const struct result *bottleneck_before, *bottleneck_after; /* NULL without a certain gain */
    bool bottleneck_moved;
};

/* A comparison for each progress point that the two share. `changed` names the location that was
 * made faster; with NULL, the samples tell. */
GPtrArray *comparisons_new(const struct analysis *before, const struct analysis *after, const char *changed);

/* Whether the prediction shows in the measurement. */
enum outcome outcome_judge(struct estimate predicted, struct estimate measured);
const char *outcome_name(enum outcome outcome);
