/* How much work passes the tasks' queues after a change. A queue grows as that of random arrivals does, with
 * how full its seats are, and has the recorded length at the recorded pace. The CPUs are one more. */
#pragma once

#include "analysis/tasks.h"

#define FLOW_CPUS TASKS_MOST_QUEUES
#define FLOW_QUEUES (TASKS_MOST_QUEUES + 1)

/* Where the looks cannot tell, each of these is tried. */
enum flow_reading {
    FLOW_LIKELY,
    FLOW_LEAST, /* what a lock is held for beyond its known holders stays, and outsiders keep their CPUs */
    FLOW_MOST,  /* that shrinks with them, and the CPUs are the target's */
    FLOW_READINGS,
};

/* Counts are of tasks, at the recorded pace. */
struct flow {
    const struct tasks *tasks;
    double working; /* those of a round that are in no queue */
    struct flow_queue {
        double queued, weight, seats;
        double full, was_full;            /* the part of its seats, without `nested` and with it */
        double nested[TASKS_MOST_QUEUES]; /* how much fuller for each task in another queue */
        bool limits, stalls;
    } queues[FLOW_QUEUES];
};

/* `saved` is by path, or NULL. `round` is how many tasks take part, or 0 for those that the looks found. */
struct flow flow_of(const struct tasks *tasks, const double *saved, const struct inquiry *inquiry,
                    enum flow_reading reading, double round);

/* At so many times the recorded pace. Fills in each queue's length, and returns all the tasks of a round;
 * INFINITY if that pace is too much. */
double flow_tasks(const struct flow *flow, double pace, double *queued);

/* The pace that so many tasks keep up. With INFINITY, the most that can pass; and which queue says so. */
double flow_pace(const struct flow *flow, double round, unsigned *limit);
