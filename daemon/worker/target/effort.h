/* What the work of causald's own processes takes from the target, and the budget for that.
 *
 * Their CPU time counts as spread over the CPUs that they may use. That is what the target loses if it wants
 * them all, and otherwise it loses less. */
#pragma once

#include "daemon/worker/kernel/tracer.h"

struct effort {
    double bound_pct; /* on all that the target loses; 100 for none */
    int cpus;
    int64_t start_ns, read_ns, used_ns;
    bool yields;
    double taken_ns;  /* since the start */
    double credit_ns; /* left to take, or overdrawn */
};

void effort_init(struct effort *effort, double bound_pct);

/* Brings the account up to date. Here and below, the tracer is NULL until it is loaded. */
void effort_read(struct effort *effort, const struct tracer *tracer);

/* Around bulk work, which then runs on idle CPUs, or slowly enough for the bound. It does not yield while a
 * hook on the scheduler is attached, since events, probes and brakes then need a worker that is prompt. */
void effort_yield(struct effort *effort, const struct tracer *tracer, bool yields);

/* Unless there is a bound, all work from now on goes before the target's. */
void effort_hurry(const struct effort *effort);

/* Starts the budget anew, so that the work of attaching does not delay what it was for. */
void effort_forgive(struct effort *effort, const struct tracer *tracer);

/* For how long all work that can wait must rest, to keep the bound; else 0. */
int64_t effort_rest_ns(const struct effort *effort);
