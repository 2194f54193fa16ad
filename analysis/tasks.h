/* Goroutines wait where no replay of threads can see it. Looks at where they are parked tell how many are in
 * each place on average, and so what part of a task's time, or of a lock's, each location takes.
 * docs/tasks.md has the method. */
#pragma once

#include "analysis/forecaster.h"

/* Arrays are by path. */
struct tasks {
    double *count;       /* of goroutines that run or wait there, on average */
    bool *holds;         /* they hold a lock that others wait for */
    double *peers;       /* how many of their kind are at work; 0 if they are idle there, or do no work */
    double contended;    /* the part of the time in which some wait for a lock */
    double queued, held; /* how many do, and how many are known to hold one */
    double busy;         /* the part of the CPUs that the target uses */
    double looks;
    bool delayed;  /* those that do the work wait for timers or replies */
    bool handed;   /* they wait for each other, or for what may be either a reply or more work */
    bool served;   /* the program accepts connections */
    bool limiting; /* they, and no load from outside, set the pace */
};

/* NULL if no recording has goroutines or virtual threads. Fills in the forecaster's `waited`. */
struct tasks *tasks_new(struct forecaster *forecaster);
void tasks_free(struct tasks *tasks);

/* Whether a path holds the lock that is waited for at another. */
bool tasks_hold_for(const struct forecaster *forecaster, uint32_t holder, uint32_t waiter);

/* Corrects the answers that the threads have given. */
void tasks_answer(const struct forecaster *forecaster, struct inquiry *inquiry);
