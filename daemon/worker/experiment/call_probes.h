/* Keeps the calls of the credit table probed in the target's processes, within the overhead budget. */
#pragma once

#include "daemon/worker/target/session.h"
#include "daemon/worker/target/writer.h"
#include "model/trials/budget.h"

struct call_probes {
    struct session *session;
    struct writer *writer;
    GHashTable *sites;   /* by module: each row's struct call_site array; NULL if it is no thread library */
    GHashTable *imports; /* by module */
    unsigned dropped;    /* a bit for each family */
    uint64_t changes;    /* grows whenever probes are dropped */

    struct budget budget;
    uint64_t checked_cpu_ns, checked_hits[CALLS_MAX];
};

void call_probes_init(struct call_probes *probes, struct session *session, struct writer *writer);
void call_probes_clear(struct call_probes *probes);

/* Probes the processes that lack it. Returns whether there was one: then check the budget soon. */
bool call_probes_attach(struct call_probes *probes);

/* Removes all call probes if some cost too much; the next attach leaves those out. Quick. */
void call_probes_check_budget(struct call_probes *probes);
