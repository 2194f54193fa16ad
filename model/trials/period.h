/* How often to sample during a block of trials. */
#pragma once

#include "base/base.h"
#include "model/trials/tunables.h"

/* `named`: the locations are given, and not searched for. `luck` is random, from 0 to 1. */
static inline int64_t period_for_block_ns(int64_t sample_cost_ns, bool named, double max_slowdown_pct,
                                          double luck)
{
    double share = MIN(named ? NAMED_SAMPLING_SHARE : SEARCH_SAMPLING_SHARE,
                       max_slowdown_pct / 100 / SAMPLING_BUDGET_PARTS);
    double period_ns = CLAMP((double)sample_cost_ns / share, PERIOD_MIN_NS, PERIOD_MAX_NS);
    return (int64_t)(period_ns * (1 + PERIOD_JITTER * (2 * luck - 1)));
}
