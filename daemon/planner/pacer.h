/* Keeps --max-slowdown: spaces and sizes trials so that no ten seconds lose more than the budget. Pure.
 *
 * A trial costs the target at most the delay that it adds, and adds at most its speedup times its length. */
#pragma once

#include "lib/base.h"

#define PACER_WINDOW_NS (10 * NS_PER_S)

struct pacer {
    double budget_pct;
    double standing_pct; /* what sampling and probes cost, trial or no trial; the owner keeps it current */
    GArray *spent;
};

void pacer_init(struct pacer *pacer, double budget_pct);
void pacer_clear(struct pacer *pacer);

/* The longest that a trial at this speedup may be; 0 if the standing cost leaves no room. */
int64_t pacer_longest_ns(const struct pacer *pacer, unsigned speedup_pct);

/* The earliest start of a trial of that length, which must not exceed pacer_longest_ns(). */
int64_t pacer_start_ns(const struct pacer *pacer, unsigned speedup_pct, int64_t length_ns, int64_t now);

/* The longest that a trial starting now may be. */
int64_t pacer_allowed_ns(const struct pacer *pacer, unsigned speedup_pct, int64_t now);

void pacer_spend(struct pacer *pacer, int64_t delay_ns, int64_t end_ns);
