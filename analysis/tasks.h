/* Goroutines and virtual threads wait where no replay of threads can see it. Looks tell how many are in each
 * place on average. From that, this finds their *queues*, who holds what those wait for, and which tasks make
 * up a *round* of the work. task_gains.h then says what a change would bring. docs/tasks.md has the method.
 */
#pragma once

#include "analysis/forecaster.h"

#define TASKS_MOST_QUEUES 16

enum task_role {
    TASK_IDLES,   /* or is none */
    TASK_RUNS,    /* in the kernel too */
    TASK_DELAYED, /* for a timer or a reply */
    TASK_POLLS,   /* for what may be either a reply or more work */
    TASK_QUEUES,
};

struct task_path {
    enum task_role role;
    const char *kind;       /* the outermost function of the application, or NULL */
    double count, variance; /* of the tasks that run or wait there, on average */
    double ready;           /* those that only lack a thread */
    double moved, still;    /* sightings */
    double weight;          /* how many tasks of a round each keeps waiting, or is */
    uint32_t stands_for;    /* the path of those tasks */
    uint32_t queue;         /* that it waits in, plus 1; or 0 */
    uint32_t holds;         /* a bit for each queue */
};

/* The tasks that wait for one lock, pool or kind of worker. */
struct task_queue {
    uint32_t bit, path;        /* where most wait */
    double waiting, contended; /* how many, and for what part of the time any */
    double seats, held;        /* how many can be served at once, and are known to be */
    double served;             /* of those that wait, so many only await their own work's end */
    double sure;               /* of the holders, from 0 to 1 */
    double weight;
    const char *worker; /* the kind that serves it, or NULL */
    bool limits;        /* no more work can pass than fills its seats */
    bool stalls;        /* its holders keep a pace of their own, as one that refreshes a cache does */
    bool own_objects;   /* each waits on one of its own, as for a reply */
};

struct tasks {
    const struct forecaster *forecaster;
    struct task_path *paths;
    GArray *sightings; /* struct profile_parked of all runs, with the forecaster's paths, by look */
    uint32_t looks;
    struct task_queue queues[TASKS_MOST_QUEUES];
    unsigned queue_count;
    double cpus, running, peers, outsiders; /* the CPUs, and how many of them each takes */
    bool hidden;                            /* some tasks could not be read */
    bool serves;                            /* they answer the requests of a service */
    bool limiting;                          /* they, and no load from outside, set the pace */
};

/* NULL if no recording has goroutines or virtual threads. Fills in the forecaster's `waited`. */
struct tasks *tasks_new(struct forecaster *forecaster);
void tasks_free(struct tasks *tasks);

static inline const struct profile_path *tasks_path(const struct tasks *tasks, uint32_t index)
{
    return tasks->forecaster->paths->pdata[index];
}

static inline const char *tasks_compiled_in(const struct profile_frame *frame)
{
    return frame->outer ?: frame->function;
}

/* The path's innermost frame of the application, after so many others; or NULL. */
static inline const struct profile_frame *tasks_own_frame(const struct profile_path *path, unsigned skipped)
{
    ptr_array_foreach(const struct profile_frame, frame, path->frames)
        if (frame_is_own(frame) && !skipped--)
            return frame;
    return NULL;
}

/* Whether a path holds what is waited for at another. */
static inline bool tasks_hold_for(const struct tasks *tasks, uint32_t holder, uint32_t waiter)
{
    return tasks && tasks->paths[waiter].queue &&
           tasks->paths[holder].holds >> (tasks->paths[waiter].queue - 1) & 1;
}

/* NULL unless requests are the work. */
static inline const struct service *tasks_service(const struct tasks *tasks)
{
    return tasks->serves ? tasks->forecaster->service : NULL;
}
