/* Meters what sampling and probes take from the target, for the pacer and for the profile. */
#pragma once

#include "daemon/worker/experiment/call_probes.h"
#include "model/trials/pacer.h"

struct harm {
    struct cpu_meter *cpus; /* the counts at the last reading */
    int64_t read_ns;
    double own_ns;   /* what the effort had taken by then; negative before the first reading */
    int64_t lost_ns; /* since the attach */
};

void harm_init(struct harm *harm, const struct tracer *tracer);
void harm_clear(struct harm *harm);

/* Tells the pacer what was lost since the last reading, unless that is too recent. */
void harm_read(struct harm *harm, const struct call_probes *probes, struct pacer *pacer);
