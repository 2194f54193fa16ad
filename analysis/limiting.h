/* The path that limits a point's progress. It is found by going back in time from where the work was done:
 * along a thread while it runs, and over to whichever thread woke it or left it a CPU. Each team has such a
 * path, and for a latency each request. */
#pragma once

#include "analysis/forecaster.h"
#include "analysis/timeline.h"

/* Of the running in one sort of step, or the sleep at one stack. */
struct usage {
    double all_ns, limiting_ns;
    double path_share; /* of the paths' length, from 0 to 1 */
};

/* The time of all the spans of one kind of thread that are alike. */
struct span_tally {
    struct span like; /* its state and what; its cause is a kind too, or NO_LANE */
    uint32_t kind;
    double ns;
};

struct limiting {
    const struct forecaster *forecaster;
    const struct replayable *run; /* the longest that has the point */
    const struct graph *graph;
    GArray *timelines;               /* by slice */
    struct usage *sorts, *sleeps;    /* the second by stack, so also those of processes */
    const struct subject **owners;   /* by sort: the location that has most of its time, or NULL */
    const struct subject *leader;    /* the location with most of the path, or NULL */
    double queued;                   /* threads that waited for another's CPU, on average */
    double followed_ns[SPAN_ABSENT]; /* by state: the waits at whose end the path changes threads */
    GPtrArray *tallies;              /* struct span_tally */
};

/* NULL if no recording has progress at this point. */
struct limiting *limiting_new(const struct forecaster *forecaster, const struct profile_point *point);
void limiting_free(struct limiting *limiting);
void limiting_cleanup(struct limiting **limiting);
#define auto_limiting __attribute__((cleanup(limiting_cleanup))) struct limiting *

/* How much of each span is a subject's. */
struct presence {
    float *sorts, *sleeps; /* from 0 to 1, as in struct limiting */
    struct usage usage;
};

struct presence limiting_presence(const struct limiting *limiting, const struct subject *subject);
void presence_clear(struct presence *presence);
#define auto_presence __attribute__((cleanup(presence_clear))) struct presence

static inline float presence_in(const struct presence *presence, const struct span *span)
{
    if (span->process && presence->sleeps[span->process] > 0)
        return 1;
    return span->state == SPAN_RUNS     ? presence->sorts[span->what]
           : span->state == SPAN_ASLEEP ? presence->sleeps[span->what]
                                        : 0;
}
