/* Decides when the recorder's hooks are attached. They earn an allowance of cost and of events as time
 * passes, and a slice lasts until one of the two is spent. A quiet target is thus recorded without a gap.
 * Pure. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define RECORDER_HOOK_SHARE 0.008     /* of the busiest CPU, on average, for the target and outsiders */
#define RECORDER_SEARCH_SHARE 0.01    /* of a CPU, for samples. A flat profile needs all that it can get, */
#define RECORDER_NAMED_SHARE 0.008    /* and a named location fewer. */
#define RECORDER_MIN_PERIOD_NS 250000 /* where samples are cheap, more would only add to the profile */
#define RECORDER_MAX_PERIOD_NS 10000000
#define RECORDER_MOST_SAMPLES 10000 /* a second, on all CPUs */
#define SLICE_CYCLE_NS 600000000 /* a slice spends what this much time earns, so ten seconds give a dozen */
#define SLICE_LONGEST_CYCLE_NS (32LL * SLICE_CYCLE_NS)
#define SLICE_SAVINGS_NS 3000000000 /* no more is saved up, which bounds a burst */
/* Events a second. They bound the profile's size and the report's time, also on hosts with many CPUs. */
#define RECORDER_BRISK_EVENTS 100000
#define RECORDER_LATER_EVENTS 10000
#define RECORDER_BRISK_NS 20000000000

struct allowance {
    double share; /* of a CPU that the hooks may cost */
    int64_t start_ns, at_ns;
    int64_t cycle_ns;       /* of the grid on which slices open; 0 without one */
    double cost_ns, events; /* left to spend */
};

void allowance_init(struct allowance *allowance, double share, int64_t now_ns);

/* Brings it up to date, less what the hooks have cost the busiest CPU and recorded since the last call.
 * Returns how long it would last at that rate: 0 if it is spent, and INT64_MAX if it grows. */
int64_t allowance_spend(struct allowance *allowance, int64_t now_ns, double cost_ns, double events);

/* For a service, whose slices then open on a grid of the wall clock, and so at the same times as those of
 * other hosts. Asks for slices `factor` times as long as the last, as far as the experiment has room for
 * several. */
void allowance_stretch(struct allowance *allowance, double factor, int64_t duration_ns);

/* How long until the next slice is to open, from that time of the wall clock. `chance` is from 0 to 1. */
int64_t allowance_rest_ns(const struct allowance *allowance, int64_t wall_ns, double chance);

/* How long until there is enough for a slice. */
int64_t allowance_wait_ns(const struct allowance *allowance);
