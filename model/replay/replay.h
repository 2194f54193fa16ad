/* Plays a slice's steps again, with some of them shorter. */
#pragma once

#include "model/replay/script.h"

struct change {
    const float *code;  /* by sort, the part of its CPU time that is saved */
    const float *waits; /* the same by stack, or NULL */
    int more_cpus;
    bool unthrottled;
    bool as_recorded; /* with the recorder's cost left in */
    bool cautious;    /* jobs also wait for those that they only may need */
    enum reading reading;
};

/* Returns the slice's cells: when the step with each was done. Free them. */
double *replay(const struct script *script, const struct script_slice *slice, const struct change *change);
