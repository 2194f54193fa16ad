/* The method of trials: plans blocks, paces and judges each trial, and owns all that only trials need.
 * Between its start and its stop, and only then, the target can be held and its calls are probed. */
#pragma once

#include "daemon/worker/experiment/diagnose.h"
#include "daemon/worker/experiment/harm.h"
#include "daemon/worker/experiment/voids.h"
#include "daemon/worker/location/locations.h"
#include "model/trials/ledger.h"
#include "model/trials/planner.h"
#include "model/trials/theft.h"

/* Sums over the trials that one point led, in real time, without the time in which the target stood still. */
struct pace {
    struct pace_sums {
        double count, real_ns;
    } baseline, sped_up;
};

struct trials {
    /* The owner sets these four, and leaves the rest zero. */
    struct session *session;
    struct progress *progress;
    struct locations *locations;
    struct writer *writer;

    bool has_turn, started;
    int turn_fd;
    struct brakes *brakes;
    struct call_probes call_probes;
    struct ledger ledger;
    struct pacer pacer;
    struct harm harm;
    struct theft theft;
    struct pace paces[OPTIONS_MAX_POINTS];
    struct planner *planner;
    GHashTable *cgroup_stats;

    GArray *shortlist; /* uint32_t: the only code to try, unless it is NULL or empty. The caller's. */

    struct plan_block block;
    size_t next;            /* in the block */
    uint64_t probe_changes; /* when the block was planned */
    uint64_t blocks;
    bool nothing_to_try; /* when the planner was last asked */
    int64_t delay_ns;    /* added by all speedups */
    int64_t paused_ns;
    struct findings findings;
    struct voids voids;
};

/* Waits until no other experiment brakes, and the host's ceiling allows this one; false if the session ends
 * first. The session need not be open yet. */
bool trials_await_turn(struct trials *trials);

/* Awaits the turn, checks the target's threads, attaches the scheduler's hooks and the sampler, and starts
 * the brakes. Stop it also after a failure. */
int trials_start(struct trials *trials, struct error *error);
void trials_stop(struct trials *trials);

/* Probes the calls of new processes, and waits until the probes that stay are known. */
void trials_settle_calls(struct trials *trials);

/* Chooses the next trial. If there is none, it waits a while and returns false. */
bool trials_plan(struct trials *trials);
/* Runs and writes that trial, and digests its samples. Returns whether its block is over. */
bool trials_run(struct trials *trials);

/* These may be called before the start and after the stop. */

void trials_on_call(struct trials *trials, const struct call_record *record);
/* At each of the session's wakes: keeps the budgets for harm. */
void trials_serve(struct trials *trials);
void trials_write_waits(struct trials *trials);
/* The members of a status message, and of a cost record, that tell of trials. */
json_t *trials_status(const struct trials *trials);
/* `recorder_ns` is the time that a recording before them cost. */
json_t *trials_cost(const struct trials *trials, double recorder_ns);
