/* What bounds a recorded target besides its own code: its CPUs, a quota on them, and its load. */
#pragma once

#include "analysis/forecaster.h"

struct limits {
    unsigned cpus;          /* that it had; 0 if the runs differ */
    struct answer *doubled; /* by point, with twice as many; NULL if `cpus` is 0 */

    double throttled; /* the percentage of the CPU time that it asked for which a quota withheld */
    const struct profile_recording *quota; /* the recording that names it; NULL unless it matters */
    struct answer *unthrottled;            /* by point, without it; NULL likewise */
};

struct limits limits_find(const struct forecaster *forecaster);
void limits_clear(struct limits *limits);

/* Whether arrivals set the point's throughput, for most of the recorded time. The forecaster may be NULL. */
bool limits_load_is_open(const struct forecaster *forecaster, const struct profile_point *point);

/* The 99th percentile of a latency, with nothing changed; or NAN. Likewise. */
double limits_p99_ns(const struct forecaster *forecaster, const struct profile_point *point);
