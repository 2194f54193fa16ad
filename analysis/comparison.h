/* Two profiles of one program, from before and after a change: what the change brought, what had
 * been predicted for it, and what to work on next. All figures are percentages. */
#pragma once

#include "analysis/analysis.h"
#include "analysis/demand.h"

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

/* One figure in both profiles. All is NAN for a percentile that was not recorded. */
struct shift {
    double before_ns, after_ns;
    struct estimate measured;  /* the gain from before to after */
    struct estimate same_load; /* that too, unless a service's loads differ */
};

struct comparison {
    const struct profile_point *point;
    struct shift figures[FIGURES];
    struct rates rates; /* of a recorded latency's requests; else NAN */
    GArray *changes;    /* of struct change, in the order of the ranking before */

    const struct change *changed; /* the location that was made faster, or NULL */
    struct estimate predicted;    /* its gain before, at the speedup that it has had */
    size_t along;                 /* locations that became faster along with it, and are in its prediction */

    const struct result *bottleneck_before, *bottleneck_after; /* NULL without a certain gain */
    enum outcome outcome;
    bool extrapolated; /* the speedup of `changed` is beyond those tried */
    bool bottleneck_moved;

    bool of_service; /* an endpoint; or else the capacity, as a throughput */
    bool open_load;  /* faster code would not raise this throughput now, so the load may set it */
    unsigned pieces; /* that the intervals rest on, in the profile with fewer */
};

struct comparisons {
    GPtrArray *points;      /* struct comparison, for each that the two share */
    GPtrArray *came, *went; /* struct endpoint */
    struct demand demand;
};

/* `changed` names the location that was made faster; with NULL, the samples tell. */
struct comparisons *comparisons_new(const struct analysis *before, const struct analysis *after,
                                    const char *changed);
void comparisons_free(struct comparisons *comparisons);
typedef struct comparisons comparisons_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(comparisons_t, comparisons_free)

/* Whether the prediction shows in the measurement. */
enum outcome outcome_judge(struct estimate predicted, struct estimate measured);
const char *outcome_name(enum outcome outcome);
