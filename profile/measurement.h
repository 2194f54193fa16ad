/* A trial as one progress point saw it: what the worker measures, a profile keeps, and the statistics take.
 */
#pragma once

#include "base/base.h"

#define MEASUREMENT_BASELINE UINT32_MAX

struct measurement {
    uint32_t location; /* or MEASUREMENT_BASELINE */
    unsigned point, run;
    unsigned block; /* unique over all runs. In a run from Coz, all the trials of one line. */
    unsigned speedup;
    bool latency;  /* `virtual_ns` is what its requests took together */
    bool unpaired; /* it did not run beside its baselines, as in Coz */
    bool on_gpu;   /* its location is a GPU's work */
    double count, virtual_ns;
    float real_ns, samples, hits; /* 0 where unknown */
    float delay_ns;               /* NAN where unknown */
};

/* Trials that lie side by side in an array. */
struct trial_span {
    const struct measurement *trials;
    size_t count;
};
