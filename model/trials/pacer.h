/* Keeps --max-slowdown: spaces and sizes trials so that no window of time loses more than the budget. Pure.
 *
 * A trial costs the target at most the delay that it adds, and adds at most its speedup times its length.
 * Trials get what the standing cost leaves: that of sampling and probes, in the dearest second of the
 * window. */
#pragma once

#include "base/base.h"
#include "model/trials/tunables.h"

struct pacer {
    double budget_pct;
    int64_t window_ns; /* PACER_WINDOW_NS, unless it is set before the first use */
    double standing_pct;
    int64_t work_ns, work_since_ns;
    bool overdrawn; /* the standing cost of one second, or the work of one window, has left no room for a
                       trial */
    GArray *spent, *stood;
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

/* Enters what sampling and probes took in a span of time, which follows on the last. */
void pacer_stand(struct pacer *pacer, int64_t lost_ns, int64_t start_ns, int64_t end_ns);

/* Enters what the work of causald's own processes took. It comes in bursts, to which trials give way. */
void pacer_work(struct pacer *pacer, int64_t lost_ns, int64_t end_ns);
