/* What a recording's waits were for, and which locks were contended. Times are for each second recorded. */
#pragma once

#include "analysis/forecaster.h"
#include "analysis/handovers.h"

/* The waits of one subject. */
struct wait_summary {
    double waits, waited_ns;
    const struct profile_sleep *sleep; /* that took most of the time; NULL if it has no waits */
    double lock_share;                 /* the percentage that it waited for locks besides */
    double share;                      /* of what that waited for, in the time that is not in `lock_share` */
    const char *peer;                  /* the outside process that ended most of that sleep, or NULL */
};

/* A lock that a recording saw contended, or else what trials saw threads wait in. */
struct lock {
    const char *name; /* its variable; without one, the locks that one function waits for count as one */
    const struct profile_wait *calls; /* of trials; all that follows is then zero */
    struct subject *subject;
    double waits, waited_ns;
    GArray *waiters, *holders; /* struct portion, whose keys are the labels of locations, or functions */
    struct answer *answers;    /* by point, if nobody had to wait for it */
};

struct waiting {
    const struct forecaster *forecaster;
    struct handover *handovers; /* by the forecaster's paths */
    GPtrArray *locks;           /* struct lock, those of the recording first, and the most waited for */
};

/* The forecaster may be NULL. */
struct waiting *waiting_new(const struct profile *profile, const struct forecaster *forecaster);
void waiting_free(struct waiting *waiting);

struct wait_summary waiting_summary(const struct waiting *waiting, const struct subject *subject);
