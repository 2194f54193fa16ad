/* Takes one measurement: applies a speedup, warms up, and reads the clocks from one progress event to
 * another. */
#pragma once

#include "daemon/worker/progress/progress.h"
#include "profile/measurement.h"

/* What went on between two instants. */
struct stretch {
    int64_t start_ns, real_ns, delay_ns;
    uint64_t events; /* of the lead point */
    struct cpu_counts counts;
    struct point_span points[OPTIONS_MAX_POINTS];
};

struct trial {
    union trial_word word;
    int64_t length_ns; /* with the warm-up; it is lengthened to hold enough events */
    int64_t limit_ns;  /* the time by which it is over in any case */

    struct stretch whole, counted; /* the second is without the warm-up */
    int64_t still_ns;              /* of the whole, in long gaps in which the target did not run */
    int64_t paused_ns;             /* of that, while it was stopped or frozen, or the machine stood still */
    bool lead_stalled; /* other points went on without it, so the trial says nothing of its pace */
};

/* False if the session ended first; only `whole` is then of use. */
bool trial_run(struct trial *trial, const struct progress *progress);

/* As the profile has it. */
json_t *trial_to_json(const struct trial *trial, const struct progress *progress);
