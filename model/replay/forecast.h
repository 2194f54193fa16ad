/* Answers "what if this were faster?" from a recording, by replaying it. docs/forecasts.md has the method. */
#pragma once

#include "model/estimate.h"
#include "model/replay/shares.h"

struct forecast;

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
    struct estimate p50; /* NAN but for an endpoint */
};

#define NO_ANSWER ((struct answer){{NAN, NAN, NAN, 0}, {NAN, NAN, NAN, 0}, {NAN, NAN, NAN, 0}})

/* What a replay shows with nothing changed. The arrays are by point. */
struct forecast_facts {
    double fidelity;                        /* its length over the recorded one; NAN if it has no progress */
    bool open[RECORDING_MAX_COUNTERS];      /* arrivals set the throughput, and no faster code raises it */
    double unit_ns[RECORDING_MAX_COUNTERS]; /* for one unit of progress, or one request; or NAN */
    double p99_ns[RECORDING_MAX_COUNTERS];
    bool unclear_load; /* for some throughput, it matters how a source is read, and the recording cannot tell
                        */
    size_t steps;
};

/* The script must outlive it. */
struct forecast *forecast_new(const struct script *script);
void forecast_free(struct forecast *forecast);

/* Tells it how many steps all the recordings have that get the same questions. Many short ones take as long
 * to replay as a long one, and are spared alike. */
void forecast_pool(struct forecast *forecast, size_t all_steps);

const struct forecast_facts *forecast_facts(const struct forecast *forecast);
const struct script *forecast_script(const struct forecast *forecast);

/* By slice, its cells with nothing changed. */
const double *forecast_cells(const struct forecast *forecast, uint32_t slice);

/* One answer for each point. Returns the part of the target's CPU time that the same work no longer needs.
 * Several threads may ask at once. */
struct estimate forecast_ask(const struct forecast *forecast, const struct question *question,
                             struct answer *answers);
