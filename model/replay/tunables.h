/* Every constant of the forecast, with its reason. */
#pragma once

/* ---- Threads of a kind, and steps of a sort ---- */

#define KIND_MIN_SAMPLES 16    /* fewer do not tell what a thread does, so such threads are pooled by name */
#define KIND_MOST_FOREIGN 0.05 /* of a thread's samples may lie in code that its kind seldom runs */
#define KINDS_PER_GROUP 16     /* bounds the comparisons for each thread */
#define SORT_MIN_SAMPLES 8     /* a sort that can expect fewer takes its shares from its neighbours */
#define SORT_OWN_SAMPLES 16    /* a step with this many speaks for itself, which tells a job's phases apart */
/* Longer steps are sorted by length too, which finds a rare slow path. Shorter ones are not, since a sample's
 * own cost would decide their length. */
#define SORT_BY_LENGTH_NS 500000

/* ---- Who paces the work ---- */

#define RARE_TIES 16        /* a thread that takes part in under one in this many rounds is no part of them */
#define CLOCK_SHARE 0.8     /* one that sleeps on timers for this part of its time goes by the clock, */
#define CLOCK_RARE_TIES 2   /* and is no part of the rounds if it misses half of them */
#define BRUSH_SHARE 0.05    /* of its time on timers: waits that add up to less are no meeting of rounds */
#define FEW_TIES 3          /* fewer hand-overs are chance */
#define NEEDED_SHARE 0.25   /* unless the work waits for it for this part of the time */
#define MAKER_SHARE 0.05    /* without a progress point, threads with this part of the CPU time do the work */
#define BACKGROUND_ROUNDS 3 /* how long a chain of housekeeping threads is followed */

/* ---- Pauses and arrivals ---- */

#define GAP_MIN_NS 250000000    /* hundreds of samples are missing from a gap this long */
#define GAPS_MOST 2             /* more gaps than this are the program's habit */
#define GAP_MIN_STOPS 100       /* so are any, unless it otherwise sleeps briefly and often */
#define RHYTHM_MIN_CASES 24     /* naps, to tell what rule they follow */
#define RHYTHM_STEADIER 0.5     /* without deadlines, periods vary at least as much as lengths */
#define ARRIVAL_SCATTER 0.5     /* of the mean, from one length to the next; it is 1 for random arrivals */
#define ARRIVAL_IDLE_SHARE 0.25 /* a busier thread is likely to be kept busy by clients that wait for it */
#define OPEN_TEST_SAVING 0.5    /* the load sets the throughput if with all code this much shorter */
#define OPEN_MOST_GAIN 0.02     /* it gains less than this */

/* ---- The CPUs ---- */

#define CAPACITY_PRIOR 0.005 /* of a slice: a number of runnable threads seen for less says little */
#define WAKE_STALL_RATIO 2   /* a wake-up that takes this much longer than nine in ten was stalled */
#define COST_MIN_CASES 8     /* a mean cost needs this many */

/* ---- Questions ---- */

#define PIECES 16             /* of the recorded time, whose scatter gives the interval */
#define TAIL_MIN_REQUESTS 300 /* for a 99th percentile */
/* Up to this many steps in all pooled recordings, every question gets a replay. Beyond it, a replay's own
 * chance is larger than a small change, so those are read off the slopes, which a few replays measure for
 * all. */
#define ALWAYS_REPLAYED_STEPS 40000
#define SLOPES_MOST 12
#define SLOPE_OWN_SHARE 0.1    /* of the CPU time: the steps from one place with this much get a slope */
#define SLOPE_SAVING 0.15      /* a slope is measured by making its steps this much shorter */
#define SLOPE_STEEP_SHARE 0.01 /* of the CPU time may be saved in steps that get shorter than that */
#define WAIT_MIN_SHARE                                                                                       \
    0.001 /* of a long recording: a smaller change to waits is lost in a replay's chance                     \
           */

/* The interval's allowance for what a replay leaves out, as parts of the gain and of the change. */
#define FORECAST_REACH 0.05
#define CPUS_REACH                                                                                           \
    0.15 /* on other CPUs, threads also contend and wake each other otherwise than recorded                  \
          */
/* The same for each part of the time that goes to waking the receivers of messages. Who is asleep when one
 * comes turns on microseconds. It was taken from the errors on Redis, memcached and nginx. */
#define WAKING_REACH 1.5
#define FIDELITY_POOR 0.1 /* a replay that is this far from its recording is not to be trusted */

/* A thread that waits for a GPU and is woken in this last part of the wait was woken by the end of the work.
 * Waking takes tens of microseconds, and a wait that blocks is seldom shorter than a few hundred. */
#define SYNC_WAKING_SHARE 0.25
