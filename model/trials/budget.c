#include "model/trials/budget.h"

#include <math.h>

static const double budget_share[] = {BUDGET_SPIN_SHARE, BUDGET_SHARE};

static int account_of(enum call_family family)
{
    return family != FAMILY_SPIN;
}

/* Drops the dearest families until the rest, at the rate so far, would have kept within the share. */
static unsigned settle(struct budget *budget, int account)
{
    unsigned drop = 0;
    while (budget->overdraft_ns[account] > 0) {
        int dearest = -1;
        for (int family = 0; family < FAMILY_COUNT; family++)
            if (account_of(family) == account &&
                budget->spent_ns[family] > (dearest < 0 ? 0 : budget->spent_ns[dearest]))
                dearest = family;
        if (dearest < 0)
            break;
        drop |= 1U << dearest;
        budget->overdraft_ns[account] -= budget->spent_ns[dearest];
        budget->spent_ns[dearest] = 0;
    }
    budget->overdraft_ns[account] = 0;
    for (int family = 0; family < FAMILY_COUNT; family++)
        if (account_of(family) == account)
            budget->spent_ns[family] = 0;
    return drop;
}

unsigned budget_spend(struct budget *budget, const uint64_t hits[CALLS_MAX], int64_t probe_cost_ns,
                      int64_t cpu_ns)
{
    for (size_t row = 0; row < call_count; row++) {
        double cost_ns = (double)hits[row] * (double)probe_cost_ns;
        budget->spent_ns[calls[row].family] += cost_ns;
        budget->overdraft_ns[account_of(calls[row].family)] += cost_ns;
    }
    unsigned drop = 0;
    double scale = fmin(budget->max_slowdown_pct / BUDGET_WHOLE_FROM_PCT, 1);
    for (int account = 0; account < 2; account++) {
        budget->overdraft_ns[account] -= scale * budget_share[account] * (double)cpu_ns;
        if (budget->overdraft_ns[account] <= 0 || budget->overdraft_ns[account] > scale * BUDGET_ALLOWANCE_NS)
            drop |= settle(budget, account);
    }
    return drop;
}
