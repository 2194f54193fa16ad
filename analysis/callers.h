/* A stack that ends before its thread's first function may lie within any caller. So each interval reaches as
 * far as the same change would with such stacks included. */
#pragma once

#include "analysis/forecaster.h"
#include "model/trials/ranking.h"

/* Lists the forecaster's paths that are cut, as uint32_t. */
GArray *callers_find_cut(const struct forecaster *forecaster);

/* The subject's paths, and the cut ones that may be its too. NULL if that is no more. */
GArray *callers_widest(const struct forecaster *forecaster, const struct subject *subject);

typedef void callers_ask_fn(const struct forecaster *forecaster, struct inquiry *inquiries, size_t count);

/* Of inquiries that `ask` has answered. */
void callers_widen(const struct forecaster *forecaster, struct inquiry *inquiries, size_t count,
                   callers_ask_fn *ask);

void callers_warn(const struct forecaster *forecaster);

/* The mean number of threads that ran with a cut stack, and with one that has no frame in scope. */
struct trial_doubt {
    double cut, ownerless;
};

/* Warns too. */
struct trial_doubt callers_trial_doubt(struct profile *profile);

/* No replay can widen what trials measured. At most, all the time that the cut stacks save is gained. */
struct estimate callers_widen_trial(const struct profile *profile, struct trial_doubt doubt,
                                    const struct profile_location *location, struct curve_point point);
