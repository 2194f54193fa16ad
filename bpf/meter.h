/* Meters the hooks on the scheduler and on system calls, for daemon/worker/experiment/harm.c. They are too
 * brief to time each run, so one in many stands for the others. */
#pragma once

#include "bpf/state.h"

#define METER_ONE_IN 61     /* a prime, so that it does not keep step with the target's own cycle */
#define METER_MOST_NS 10000 /* beyond this, an interrupt or the hypervisor got in between */

/* Returns 0 unless this run is timed. */
static __always_inline __s64 meter_start(void)
{
    struct cpu_state *cpu = cpu_here();
    return cpu && ++cpu->hook_runs % METER_ONE_IN == 0 ? now() : 0;
}

/* `entry_ns` is what the run cost before it could start the meter. Returns what it has added. */
static __always_inline __s64 meter_stop(__s64 start_ns, __s64 entry_ns)
{
    struct cpu_state *cpu = start_ns ? cpu_here() : NULL;
    if (!cpu)
        return 0;
    __s64 cost_ns = (entry_ns + min_s64(now() - start_ns, METER_MOST_NS)) * METER_ONE_IN;
    cpu->counts.hooks_ns += cost_ns;
    return cost_ns;
}

/* For a part of a run that is timed anyway: what the meter would leave out of it. */
static __always_inline void meter_add_long(__s64 took_ns)
{
    struct cpu_state *cpu = took_ns > METER_MOST_NS ? cpu_here() : NULL;
    if (cpu)
        cpu->counts.hooks_ns += took_ns - METER_MOST_NS;
}

#define METERED(hook)                                                                                        \
    ({                                                                                                       \
        __s64 start_ns = meter_start();                                                                      \
        (hook);                                                                                              \
        meter_stop(start_ns, 0);                                                                             \
        0;                                                                                                   \
    })
