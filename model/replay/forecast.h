/* Answers "what if this were faster?" from a recording, by replaying it. docs/forecasts.md has the method. */
#pragma once

#include "model/estimate.h"
#include "model/replay/shares.h"

struct forecast;
struct stage;

struct question {
    const struct faster_stack *code; /* no stack twice */
    size_t code_count;
    const struct faster_stack *waits; /* the stacks at which waits become shorter; no stack twice */
    size_t wait_count;
    unsigned cpus;    /* that the target may use; 0 for as many as it had */
    bool unthrottled; /* without its CPU quota */
};

/* For one of the recording's points. The gain is NAN if the point was never passed. */
struct answer {
    struct estimate gain;
    struct estimate p99; /* NAN but for a latency with requests enough */
};

/* What the recording shows with nothing changed. */
struct forecast_facts {
    double fidelity;  /* the length of a replay with nothing changed, over the recorded one; NAN if empty */
    double misplaced; /* the part of the CPU time on offer that threads waited for in vain */
    double waking;    /* what waking the receivers of messages cost, as a part of the target's CPU time */
    double throttled; /* the part of the CPU time that it asked for which a quota withheld */
    double replayed_ns, busy_cpus;
    double paused_ns;                  /* left out, since everything stood still */
    bool open[RECORDING_MAX_COUNTERS]; /* by point: arrivals set the throughput, and no faster code raises it
                                        */
    double unit_ns[RECORDING_MAX_COUNTERS]; /* by point: for one unit of progress, or one request; or NAN */
    double p99_ns[RECORDING_MAX_COUNTERS];
    size_t steps;
};

enum wait_end {
    ENDED_BY_TIMER,
    ENDED_BY_DEVICE,
    ENDED_BY_OUTSIDER,
    ENDED_BY_PEER,
    ENDED_BY_THREAD, /* of the target */
    WAIT_ENDS,
};

/* The waits at one stack, in the replayed time. */
struct wait_facts {
    double waits, waited_ns;
    double ended_ns[WAIT_ENDS]; /* the time waited, by what ended it */
    bool idle;                  /* mostly for work to come, so it is no finding */
    bool lock;                  /* mostly for threads that wait there too, in their turn */
};

/* The recording must outlive it. */
struct forecast *forecast_new(const struct recording *recording);
void forecast_free(struct forecast *forecast);

/* Tells it how many steps all the recordings have that get the same questions. Many short ones take as long
 * to replay as a long one, and are spared alike. */
void forecast_pool(struct forecast *forecast, size_t all_steps);

const struct forecast_facts *forecast_facts(const struct forecast *forecast);

/* The scripts that it replays; see outcome.h. */
const struct stage *forecast_stage(const struct forecast *forecast);

/* One for each of the recording's stacks. */
const struct wait_facts *forecast_waits(const struct forecast *forecast);

/* One answer for each point. Returns the part of the target's CPU time that the same work no longer needs.
 * Several threads may ask at once. */
struct estimate forecast_ask(const struct forecast *forecast, const struct question *question,
                             struct answer *answers);
