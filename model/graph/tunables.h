/* The graph's constants, each with its reason. */
#pragma once

/* ---- What a thread or a wait is. The one other such threshold is in model/pause.h. ---- */

/* Of a thread's samples, this much may lie in code that its kind seldom runs. */
#define KIND_MOST_FOREIGN 0.05
/* A thread or a source takes part in the work's rounds if it does so in at least this part of them. */
#define ROUNDS_SHARE 0.5
/* A thread that waits for a GPU and is woken in this last part of the wait was woken by the end of the work.
 * Waking takes tens of microseconds, and a wait that blocks is seldom shorter than a few hundred. */
#define SYNC_WAKING_SHARE 0.25
/* A reply in parts has ended once it has been silent for so many times its second longest lull. */
#define LULLS_OF_SILENCE 3

/* ---- How many cases a measurement needs, and how they are grouped ---- */

#define MIN_CASES 8         /* for a mean, a median or a test */
#define KIND_MIN_SAMPLES 16 /* fewer do not tell what a thread does, so such threads are pooled by name */
#define KINDS_PER_GROUP 16  /* bounds the comparisons for each thread */
#define SORT_OWN_SAMPLES 16 /* a step with this many speaks for itself, which tells a job's phases apart */
/* Longer steps are sorted by length too, which finds a rare slow path. Shorter ones are not, since a sample's
 * own cost would decide their length. */
#define SORT_BY_LENGTH_NS 500000
#define LOCKS_READ 8         /* the most waited for; each takes a pass through all requests */
#define LEGS_TRIED 64        /* of a visit, for the one that a turn follows */
#define BATCH_CYCLES 16      /* outlast the usual backlog of a schedule that uses 75% of a server */
#define PIECES 16            /* of the recorded time, whose scatter gives the interval */
#define CAPACITY_PRIOR 0.005 /* of a slice: a number of runnable threads seen for less says little */
#define STALL_RATIO 2 /* a wake-up or a flush that takes this much longer than nine in ten was stalled */
