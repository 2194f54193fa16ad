#include "daemon/ledger/budget.h"

#define BUDGET_SHARE 0.005
/* A spinner never sleeps, so no wake edge can stand in for its probes. */
#define SPIN_BUDGET_SHARE 0.05

static enum call_family dearest(const double cost_ns[FAMILY_COUNT])
{
    enum call_family found = 0;
    for (enum call_family family = 1; family < FAMILY_COUNT; family++)
        if (cost_ns[family] > cost_ns[found])
            found = family;
    return found;
}

unsigned budget_families_to_drop(const uint64_t hits[CALLS_MAX], int64_t cpu_ns)
{
    double cost_ns[FAMILY_COUNT] = {0}, total_ns = 0;
    for (size_t row = 0; row < call_count; row++)
        cost_ns[calls[row].family] += (double)hits[row] * PROBE_COST_NS;

    unsigned drop = cost_ns[FAMILY_SPIN] > SPIN_BUDGET_SHARE * (double)cpu_ns ? 1U << FAMILY_SPIN : 0;
    cost_ns[FAMILY_SPIN] = 0;
    for (enum call_family family = 0; family < FAMILY_COUNT; family++)
        total_ns += cost_ns[family];
    while (total_ns > BUDGET_SHARE * (double)cpu_ns) {
        enum call_family family = dearest(cost_ns);
        drop |= 1U << family;
        total_ns -= cost_ns[family];
        cost_ns[family] = 0;
    }
    return drop;
}
