/* Probes on one file in one process: the only way to place any. A uprobe passes the gate first, and is out of
 * its process for as long as that has a debugger, which takes HOOKS_SCHEDULER to notice. */
#pragma once

#include "daemon/worker/gate/gate.h"
#include "daemon/worker/kernel/tracer.h"

enum probe_program {
    PROGRAM_PROGRESS,
    PROGRAM_CALL,
    PROGRAM_GPU,
};

#define BREAKPOINTS_MAX 4 /* for each thread */

struct prober;
struct probe_set;

int prober_new(const struct tracer *tracer, struct symbols *symbols, struct prober **prober,
               struct error *error);
/* Waits until every set that was closed is gone. */
void prober_free(struct prober *prober);
/* How many closed sets are not gone yet. Removing one waits for the kernel, tens of milliseconds. */
int prober_backlog(const struct prober *prober);
/* Puts back probes whose debugger has left, and keeps all in place as threads end. Call it often. */
void prober_mend(struct prober *prober);

/* Takes all of a program's probes out, and keeps new ones out, until it is resumed. */
void prober_rest(struct prober *prober, enum probe_program program);
void prober_resume(struct prober *prober, enum probe_program program);
/* Whether they would be back at once. A probe must wait until its former self has gone. */
bool prober_can_resume(const struct prober *prober);

/* As gate_prove(), for what a proof tells of an instruction. */
int prober_prove(struct prober *prober, const struct module *module, struct claim claim,
                 const struct proof **proof, struct error *error);

/* The times that probes were out. */
struct outages {
    uint64_t count;      /* grows with each */
    bool ongoing;        /* some still are */
    struct error reason; /* the latest; empty if there was none */
};
struct outages prober_outages(struct prober *prober);

/* All of `probes` (struct probe) or none, and the reason. -ESRCH and -EBUSY are the gate's. */
int probe_set_attach(struct prober *prober, enum probe_program program, const struct module *module,
                     pid_t pid, const GArray *probes, struct probe_set **set, struct error *error);
/* The same for PROGRAM_PROGRESS, with hardware breakpoints. They write nothing into the process, so they need
 * no gate and no debugger can meet them. `bias` is the module's. */
int probe_set_break(struct prober *prober, pid_t pid, uint64_t bias, const GArray *probes,
                    struct probe_set **set, struct error *error);
/* After -EBUSY, with its reason: a set that is out from the start. */
struct probe_set *probe_set_defer(struct prober *prober, enum probe_program program,
                                  const struct module *module, pid_t pid, const GArray *probes,
                                  const struct error *reason);
void probe_set_close(struct probe_set *set);
