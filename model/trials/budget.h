/* Which families of calls are too hot to probe. Pure. */
#pragma once

#include "model/trials/calls.h"

#include <stdint.h>

struct budget {
    double max_slowdown_pct;
    double spent_ns[FAMILY_COUNT]; /* by each, since the allowance was last whole */
    double overdraft_ns[2];        /* of spin locks, and of all the others */
};

/* `hits` counts each row's probes, entry and return, since the last call, while the target used `cpu_ns`.
 * Returns a bit for each family to drop. */
unsigned budget_spend(struct budget *budget, const uint64_t hits[CALLS_MAX], int64_t probe_cost_ns,
                      int64_t cpu_ns);
