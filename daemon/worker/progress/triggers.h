/* The places that count progress: finds each in the target's modules, and keeps it probed in every process.
 */
#pragma once

#include "daemon/worker/location/lookup.h"

#define TRIGGERS_HOT_SHARE 0.05 /* of the time: probes that take more distort the target */

struct trigger;

/* One for each enum spec_kind of a point. */
struct trigger_kind {
    const char *name; /* as `causalctl points` lists it */
    /* If it is not NULL, this starts the counting, and nothing is looked up or probed. */
    int (*hook)(struct trigger *trigger, struct error *error);
    bool marked; /* its sites are the nops of USDT probes, each with a semaphore */
};

struct trigger {
    const struct trigger_kind *kind;
    struct triggers *all;
    struct lookup lookup;
    uint32_t counter;
    bool placed;  /* a probe has a place to go */
    bool stepped; /* and one is of the dearer kind */
    bool guarded; /* or has a semaphore */
    unsigned places;
    bool left_out; /* by triggers_choose() */
};

struct triggers {
    struct session *session;
    GPtrArray *list;      /* struct trigger, by counter */
    GHashTable *modules;  /* each one's struct probe array */
    GHashTable *sites;    /* each one's probed addresses, as struct range */
    GHashTable *landings; /* and those where a thread goes on from them */
    bool paused, choosing;
    bool hot; /* breakpoints have cost too much, so cheaper probes take their place where they may */
    int64_t weighed_ns;        /* since when their cost is added up, */
    struct cpu_counts weighed; /* from these */
    bool syscalls;             /* some are system calls */
    uint64_t generation;       /* of the targets, when all was last in place */
    struct error refusal;      /* why a probe could not be placed */
};

void triggers_init(struct triggers *triggers, struct session *session);
void triggers_clear(struct triggers *triggers);

/* Returns the new trigger's counter. */
int triggers_add(struct triggers *triggers, const char *text, struct counter_rule rule, struct error *error);

/* Catches up with new processes and libraries, and with points that have become hot. */
void triggers_update(struct triggers *triggers);

/* Takes all probes and hooks out, or puts them back. The counters keep their counts. Removal goes on in the
 * background, while prober_backlog() says so. */
void triggers_pause(struct triggers *triggers, bool paused);

/* From now on, only those with `chosen` set for their counter count, and `hot` is the caller's to say. */
void triggers_choose(struct triggers *triggers, const bool *chosen, bool hot);

/* 0 if every trigger was found and probed, else why not. */
int triggers_check(struct triggers *triggers, struct error *error);

/* Whether anything can still count. */
bool triggers_alive(const struct triggers *triggers);

/* The sum over all CPUs, with the times of the latest event. */
struct counter triggers_read(const struct triggers *triggers, uint32_t counter);
