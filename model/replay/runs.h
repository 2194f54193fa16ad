/* Puts one question to several recordings, and pools their answers. It knows no names, only *paths*: the
 * stacks of all the recordings, in one list. causalctl and the HTML page both ask through it. */
#pragma once

#include "model/replay/answering.h"
#include "model/replay/spins.h"

struct runs_member {
    struct forecast *forecast;
    uint32_t first_path;                     /* its stack 1 */
    uint32_t points[RECORDING_MAX_COUNTERS]; /* by its own points, their places among the answers */
    bool silent;                             /* its threads are not replayed, since its requests are */
    struct answering
        *answering; /* for the requests of all that it is joined with, if it is their first; or NULL */
    /* Members that were recorded at the same time have one `round`, the first of them. `load` is the rate of
     * all their requests, over that of the whole profile. */
    uint32_t round;
    double load;
};

/* Of a service, pooled, in multiples of the whole profile's rate. */
struct runs_headroom {
    struct headroom_facts facts;
    uint32_t member; /* that has least, and whose limit it is */
    bool overloaded; /* the load that was asked for is beyond that */
};

struct runs {
    struct runs_member *members;
    uint32_t member_count, path_count, point_count;
};

enum runs_effect {
    RUNS_CODE,
    RUNS_WAITS,
    RUNS_CODE_AND_WAITS,
    RUNS_QUOTA, /* the time lost to a CPU quota, which has no paths */
};

struct runs_change {
    enum runs_effect effect;
    const uint32_t *paths;
    size_t path_count;
    double speedup; /* percent */
};

struct runs_question {
    const struct runs_change *changes;
    size_t count;
    unsigned cpus; /* 0: as recorded */
    bool unthrottled;
    const bool *excused; /* by member: it was not looking for some of the code, and so has no say */

    /* For a service. */
    double load;                    /* 0: as recorded */
    const uint32_t *threads;        /* as in struct traffic_question */
    struct runs_headroom *headroom; /* set by asking, unless NULL */
};

/* Once all members have their forecasts, and before the first question. */
void runs_prepare(const struct runs *runs);

/* With nothing changed. */
struct runs_headroom runs_headroom(const struct runs *runs);

/* One answer for each point, with a gain of NAN if no member has any. Returns the part of the CPU time that
 * the same work no longer needs. Several threads may ask at once. */
struct estimate runs_ask(const struct runs *runs, const struct runs_question *question,
                         struct answer *answers);
