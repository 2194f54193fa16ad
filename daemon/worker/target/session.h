/* What every job on a target needs: the BPF programs, the symbols, the processes, and a way to wait that
 * keeps all three up to date. */
#pragma once

#include "daemon/worker/kernel/counts.h"
#include "daemon/worker/target/effort.h"
#include "daemon/worker/target/targets.h"

enum tracer_use {
    TRACER_SURVEY, /* only HOOKS_SURVEY is attached */
    TRACER_FULL,
    TRACER_RECORDING,
};

/* Why a job's work ends. */
enum ending {
    END_NONE,
    END_TIME,
    END_STOPPED,
    END_TARGET_GONE,
    END_REPLACED,    /* by another program */
    END_POINT_GONE,  /* the target executed a program without it */
    END_SURE,        /* of the leader, and that was asked for */
    END_OVERDRAWN,   /* sampling and probes alone cost more than is allowed */
    END_SPARED,      /* the default method will not hold this target */
    END_ALL_VOID,    /* trials keep being void */
    END_MAP_REFUSED, /* see session_check() */
    END_FAILED,      /* the job's error says why */
};

struct session {
    struct job *job;
    enum tracer_use use;
    struct tracer *tracer;
    struct prober *prober;
    struct costs *costs;
    struct symbols *symbols;
    struct targets targets;
    struct effort effort;
    enum ending ending;
    bool measuring;   /* an experiment is past its preparations */
    int64_t start_ns; /* when it was open */
    int64_t scanned_ns, recovered_ns;
    uint64_t recovered_losses;
    uint64_t missed_changes; /* grows when lost records prove to have hidden a change in the target */
    int64_t brakes_until_ns; /* the lease runs no longer than this */

    /* The job's own part. */
    void *owner;
    record_fn *on_record;         /* records that are not about processes */
    void (*on_wake)(void *owner); /* after each batch of records */
    int wake_fd;                  /* and whenever this is readable, unless it is 0 */
    int64_t poll_ns;              /* and this often, unless it is 0 */
    int64_t deadline_ns;          /* no wait goes beyond it, unless it is 0 */
};

/* Set `job` and the job's own part first. `hooks` is as for tracer_attach(). Close it also after a failure.
 */
int session_open(struct session *session, unsigned hooks, struct error *error);
void session_close(struct session *session);

/* As tracer_load(), but it yields to the target. */
int session_load(struct session *session, unsigned hooks, struct error *error);

/* Whether it began with a command that `run` launched, which may not have loaded its code yet. */
bool session_launched(const struct session *session);

/* Serves the daemon, and records once it is open, until `until_ns`. Returns false, and at once, if there is a
 * reason to end. */
bool session_wait(struct session *session, int64_t until_ns);
/* The first reason stays. */
void session_end(struct session *session, enum ending ending);
int64_t session_elapsed_ns(const struct session *session);

/* The job's duration counts from the first call. */
void session_start_clock(struct session *session);
/* How much of the duration has passed. */
int64_t session_clock_ns(const struct session *session);

/* Lets the brakes hold threads until then at the latest, even if this worker is kept from its loop. */
void session_allow_brakes(struct session *session, int64_t until_ns);

/* Fails if the kernel has refused an entry in a map, after which nothing that BPF measures can be trusted. */
int session_check(const struct session *session, struct error *error);

/* Makes up for the records that were lost since the last time. Waits do so once a second. */
void session_recover(struct session *session);

/* Takes in processes that joined by name or cgroup, or were forked during an exec. Too slow for a trial. */
void session_rescan(struct session *session);
