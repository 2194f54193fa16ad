/* Plays a slice's steps again, with some of them shorter. It allocates nothing and calls nothing.
 *
 * Each thread is a strand of steps. A step needs some CPU time, and then does one thing. Steps form tasks,
 * and a thread that serves several sockets takes whichever of its tasks is ready. Steps and tasks only ever
 * wait for what was recorded earlier, so no replay can deadlock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define NO_STEP UINT32_MAX
#define NO_TASK UINT32_MAX
#define NO_CELL UINT32_MAX

enum step_action {
    STEP_PLAIN,
    STEP_EMIT, /* it hands something over, perhaps to the task in `link` */
    STEP_WAIT, /* until the step in `link` is done */
    STEP_NAP,  /* for `delay_ns` */
    STEP_DUE,  /* until the time in `delay_ns` */
};

/* What a wake-up costs depends on the depth of the sleep: whether an idle CPU must wake up too, and for how
 * long that has been idle, from under a microsecond on in powers of two. */
enum {
    DEPTH_CPUS_FULL,
    DEPTH_SHALLOWEST,
    DEPTHS = 10, /* of a step: the recording had no wake-up here */
};

static inline unsigned sleep_depth(bool cpu_spare, double slept_ns)
{
    unsigned depth = DEPTH_SHALLOWEST;
    for (double limit_ns = 1000; slept_ns >= limit_ns && depth < DEPTHS - 1; depth++)
        limit_ns *= 2;
    return cpu_spare ? depth : DEPTH_CPUS_FULL;
}

struct step {
    float run_ns;      /* without the recorder's cost, and without that of waking and being woken */
    float recorder_ns; /* the recorder's cost */
    float delay_ns;    /* of a wait, or a message's emit: how long the wake-up took */
    float waker_ns;    /* of a message's emit: what the wake-up cost the sender */
    uint32_t next;     /* in its task */
    uint32_t link;
    uint32_t sort;  /* steps of one sort run the same code */
    uint32_t cell;  /* where to note when it was done, or NO_CELL */
    uint8_t action; /* enum step_action */
    uint8_t depth;  /* of the sleep that it ended */
    bool message;   /* the hand-over went through a socket, and is known even if it woke nobody */
};

struct task {
    uint32_t first; /* step, or NO_STEP */
    uint32_t strand;
    uint32_t gate;      /* so many of its strand's tasks must be done before it */
    uint32_t successor; /* the next task on its socket, or NO_TASK */
    uint32_t needs;     /* how many emits and tasks name it */
};

struct strand {
    uint32_t first_task, task_count;
    uint32_t team; /* strands that depend on each other */
    bool lasts;    /* it paces its team, and outlives the slice */
};

struct team {
    uint32_t lasting; /* how many of its strands last */
    float runnable;   /* how many were ready or running, on average */
};

/* What a message that woke its receiver cost on average. */
struct wake_costs {
    float waker_ns, latency_ns;
};

struct script {
    struct step *steps;
    struct task *tasks;
    struct strand *strands;
    struct team *teams;
    uint32_t step_count, task_count, strand_count, team_count, cell_count;
    struct wake_costs wakes[DEPTHS];
    float sleep_ns; /* the CPU time of falling asleep for a message, and waking */
};

/* By the number of runnable threads, how many of them run. The last entry serves for all beyond. */
struct capacity {
    float *running;
    unsigned count, cpus;
    float usual; /* the part of the CPUs on offer that was used */
    float quota; /* no more than this many run; may be infinite */
};

struct step_change {
    float run_saved; /* a part of its CPU time */
    float sleep_ns;
    bool timed; /* if it sleeps, it does so for `sleep_ns`, whatever it waits for */
};

struct replay_changes {
    const float *saved;              /* by sort, the part of its CPU time that is saved */
    const struct step_change *steps; /* or NULL */
    const struct capacity *capacity;
    bool as_recorded; /* with the recorder's cost left in */
};

struct replay_entry {
    double key;
    uint32_t id;
};

struct replay_heap {
    struct replay_entry *entries;
    uint32_t count;
};

struct replay_strand {
    struct replay_heap ready; /* its tasks that need nothing more */
    uint32_t task, step, tasks_done, next_waiter;
    bool idle;        /* it has no task to go on with */
    double asleep_ns; /* since when */
    float owed_ns;    /* CPU time to add to its next run */
};

/* The caller's memory. */
struct replay_room {
    struct replay_entry *entries;  /* two for each strand, and one for each task */
    struct replay_strand *strands; /* one for each */
    uint32_t *numbers;             /* one for each team, task and step */
    double *cells;                 /* the answer: when the step with this cell was done */
};

void replay(const struct script *script, const struct replay_changes *changes,
            const struct replay_room *room);
