/* Chooses what to try next. Pure, and deterministic for a seed.
 *
 * Locations that the user named are all tried alike. Otherwise it searches: every candidate that could
 * matter gets a few trials at one speedup, those that show no gain are dropped, and the time goes to
 * telling the leaders apart and to their curves. */
#pragma once

#include "base/options.h"
#include "model/trials/tunables.h"
#include "profile/measurement.h"

#define PLAN_BASELINE MEASUREMENT_BASELINE

struct plan_trial {
    uint32_t location; /* or PLAN_BASELINE */
    unsigned speedup_pct;
    struct measurement measured; /* by the caller, but for its location, speedup and block; zeroed if void */
};

/* In random order, with one baseline. */
struct plan_block {
    size_t count;
    struct plan_trial trials[PLAN_MAX_TRIALS];
};

struct planner;

struct planner *planner_new(const struct options *options, uint32_t seed);
void planner_free(struct planner *planner);

/* Adds or updates a candidate. `busy` is the mean number of threads in it, which bounds its gain.
 * `sample_share` is its percentage of all samples so far, or 0 if it runs on no CPU. */
void planner_offer(struct planner *planner, uint32_t location, double busy, double sample_share);

/* False if there is nothing to try. */
bool planner_next(struct planner *planner, struct plan_block *block);
void planner_record(struct planner *planner, const struct plan_block *block);

/* How long each trial should be, warm-up included. */
int64_t planner_trial_ns(const struct planner *planner);

/* The report's leader for the point that was measured last, or PLAN_BASELINE while no gain is certain.
 * `sure`: no other can be as good. */
uint32_t planner_leader(const struct planner *planner, bool *sure);
