/* Puts questions to all the recordings of a profile, and pools their answers. */
#pragma once

#include "analysis/service.h"
#include "model/graph/graph.h"
#include "model/replay/runs.h"
#include "profile/profile.h"

#define FORECAST_SPEEDUP 50 /* at which forecasts are compared */

/* One run's recording, ready to be replayed. */
struct replayable {
    const struct profile_run *run;
    struct graph *graph;
    struct forecast *forecast;
    uint32_t first_path; /* in the forecaster's list */
};

static inline const struct script_facts *replayable_facts(const struct replayable *run)
{
    return &run->graph->script.facts;
}

/* The waits at one path that could be made shorter, for each second that was replayed. */
struct waited {
    double waits, ns;
    bool by_peer; /* a process outside the target ended most */
};

/* Code or waits that a question can make faster. */
struct subject {
    const struct profile_location *location;
    GArray *paths;    /* uint32_t: places in the forecaster's list, rising */
    double samples;   /* of those */
    double waited_ns; /* likewise, as in struct waited */
    bool declared;    /* its paths are those that name it; else they were picked by their frames */
    bool overlaps;    /* a call that only passes a request on: it has all that the next tier's rows have */
    bool wraps;       /* a tree that nobody would act on; see wrappers.h */
    char *name;
    struct profile_location own; /* stands for one that is not declared */
};

struct faster {
    const struct subject *subject;
    double speedup; /* percent */
};

struct forecaster {
    struct profile *profile;
    GArray *runs;          /* struct replayable */
    GPtrArray *paths;      /* struct profile_path, of all those runs */
    GPtrArray *subjects;   /* one for each location that can be forecast, the most sampled first */
    struct waited *waited; /* by path */
    struct tasks *tasks;   /* NULL without goroutines or virtual threads, as is the next */
    struct task_gains *task_gains;
    struct loops *loops;     /* NULL unless event loops await what no replay sees */
    GArray *cut;             /* uint32_t: the paths whose outer callers are unknown */
    struct runs pooled;      /* the same runs, as the model asks them */
    struct service *service; /* NULL unless the target answers requests */
    unsigned few_requests;   /* without a service, so many were answered */
    bool only_held;          /* and there were long polls or streams */
    double samples, replayed_ns;
    bool job;     /* its locations include steps: see processes.h */
    size_t steps; /* of one replay of everything */
};

/* NULL if the profile has no recording with anything to replay. The profile must outlive it. */
struct forecaster *forecaster_new(struct profile *profile);
void forecaster_free(struct forecaster *forecaster);
void forecaster_cleanup(struct forecaster **forecaster);
#define auto_forecaster __attribute__((cleanup(forecaster_cleanup))) struct forecaster *

struct subject *subject_new(const struct profile_location *location);
struct subject *subject_new_picked(const char *kind, const char *name); /* which is not declared */
void subject_add_path(struct subject *subject, const struct forecaster *forecaster, uint32_t path);
bool subject_is_wait(const struct subject *subject);
bool subject_is_process(const struct subject *subject);
bool subject_is_quota(const struct subject *subject); /* which is a wait too */
enum runs_effect subject_effect(const struct subject *subject);
bool subject_is_known(const struct subject *subject, const struct profile_run *run);
void subject_free(void *subject);
int subject_most_sampled_first(const void *left, const void *right);

struct resizing {
    const char *glob; /* see service_pool_matches() */
    unsigned threads;
};

struct inquiry {
    const struct faster *changes;
    size_t count;
    unsigned cpus; /* 0: as recorded */
    bool unthrottled;
    double load; /* 0: as recorded; else the same mix at so many times the rate */
    const struct resizing *pools;
    size_t pool_count;
    struct headroom headroom;  /* set by asking, if there is a service */
    bool overloaded;           /* set by asking: the load is beyond capacity, and latency gains are NAN */
    struct estimate cpu_saved; /* set by asking: the CPU time that the same work no longer needs */
    struct answer *answers;    /* set by asking: one for each point of the profile. Free it. */
};

/* Answers them, on all CPUs. A gain is NAN where no recording has the point and all the subjects. */
void forecaster_ask(const struct forecaster *forecaster, struct inquiry *inquiries, size_t count);

/* The answers for each subject alone. Free each, and the list. */
struct answer **forecaster_ask_each(const struct forecaster *forecaster, const GPtrArray *subjects,
                                    double speedup);

/* Whether a replay with nothing changed is too far from its recording to be believed. */
bool forecaster_is_poor(const struct forecaster *forecaster); /* for most of the recorded time */

/* NAN if the run was not replayed, or there is no forecaster. */
double forecaster_fidelity(const struct forecaster *forecaster, const struct profile_run *run);

/* If the target is a server that had nothing to do, a sentence that says so; else NULL. Free it. */
char *forecaster_idleness(const struct forecaster *forecaster);

/* Adds to the profile the warnings that follow from its recordings. */
void forecaster_warn(const struct forecaster *forecaster);

static inline const struct replayable *forecaster_run(const struct forecaster *forecaster, guint index)
{
    return &g_array_index(forecaster->runs, struct replayable, index);
}
