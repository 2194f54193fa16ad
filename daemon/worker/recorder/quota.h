/* How long the CPU quotas of its cgroups hold the target back. */
#pragma once

#include "daemon/worker/target/targets.h"

struct quota {
    GHashTable *throttled_ns; /* by the folder of each cgroup that has a quota: its count at the last look */
    uint64_t generation;      /* of the targets, when those were found */
    int64_t found_ns;
    double cpus; /* the tightest that holds all of the target, or 0 */
};

struct throttling {
    uint64_t ns;        /* summed over the CPUs */
    const char *cgroup; /* interned; NULL if none was throttled */
    double cpus;        /* its quota */
};

/* Since the last call, by the cgroup that was throttled longest. The quota starts zeroed. */
struct throttling quota_take(struct quota *quota, const struct targets *targets);
void quota_clear(struct quota *quota);
