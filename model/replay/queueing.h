/* Plays a service's requests through its pools, locks and CPUs. Each pool and lock serves in the order of
 * coming, and the threads that run on a host share its CPUs equally. */
#pragma once

#include "model/replay/traffic.h"

struct queueing_setup {
    const float *runs;       /* by bin, the part of its CPU time that is left */
    const float *waits;      /* the same by nested wait */
    const uint32_t *holders; /* by resource */
    const double *cpus;      /* by host, how many the requests get at most */
    double
        unevenness;   /* the part of the recorded waits for CPUs that is left, beyond those of equal shares */
    uint32_t count;   /* of the arrivals */
    double load;      /* they come so many times as fast, */
    uint32_t clients; /* or with this, as soon as one of so many clients is free */
    bool pauses;      /* and has paused */
};

struct queueing_result {
    double *took_ns;           /* by arrival */
    double *held_ns;           /* by resource, for all its holders */
    double *ready_ns, *crowds; /* by pool: its time without a CPU, and the threads that ran when it woke */
    double *cpu_ns;            /* by host */
};

/* Free `took_ns`, which holds the others. */
struct queueing_result queueing_play(const struct traffic *traffic, const struct queueing_setup *setup);
