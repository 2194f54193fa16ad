/* All that a replay needs of one recording. model/graph writes it, and nothing here changes it.
 *
 * A *lane* is one thread's part in a slice, or a GPU's, or that of a sender outside the recording. It is a
 * list of *steps*. A step needs some CPU time, and then does one thing. Steps form *tasks*, and a thread that
 * serves several sockets takes whichever of its tasks is ready. Steps and tasks only ever wait for what was
 * recorded earlier, so no replay can deadlock. */
#pragma once

#include "model/table.h"
#include "profile/event.h"

#include <stdbool.h>

/* The page gets these as bytes, and none of them may be left to chance. */
#pragma GCC diagnostic push
#pragma GCC diagnostic warning "-Wpadded"

#define NO_STEP UINT32_MAX
#define NO_TASK UINT32_MAX
#define NO_CELL UINT32_MAX

enum step_action {
    STEP_PLAIN,
    STEP_EMIT,  /* it hands something over, perhaps to the task in `link` */
    STEP_WAIT,  /* until the step in `link` is done */
    STEP_NAP,   /* for as long as it did */
    STEP_INPUT, /* until the input in `link` comes */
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
    float slept_ns;    /* in the recording */
    float delay_ns;    /* of a wait, or a message's emit: how long the wake-up took */
    float waker_ns;    /* of a message's emit: what the wake-up cost the sender */
    uint32_t lane;
    uint32_t next; /* in its task */
    uint32_t link;
    uint32_t sort;  /* steps of one sort run the same code */
    uint32_t cell;  /* where to note when it was done, or NO_CELL */
    uint8_t action; /* enum step_action */
    bool gated;
    uint8_t depth; /* of the sleep that it ended */
    bool message;  /* the hand-over went through a socket, and is known even if it woke nobody */
};

struct task {
    uint32_t first; /* step, or NO_STEP */
    uint32_t lane;
    uint32_t gate;      /* so many of its lane's tasks must be done before it */
    uint32_t successor; /* the next task on its socket, or NO_TASK */
    uint32_t needs;     /* how many emits and tasks name it */
};

struct lane {
    uint32_t first_task, task_count;
    uint32_t team;    /* lanes that depend on each other */
    uint32_t lasts;   /* it does the work, and outlives the slice */
    uint32_t process; /* the stack that stands for all that its process does, or 0 */
};

struct team {
    uint32_t lasting; /* how many of its lanes last */
    float runnable;   /* how many of those were ready or running, on average */
    float rest_ns;    /* they all slept for so long at the slice's end */
    uint32_t paced;   /* a bit for each reading in which an open source feeds it */
    uint32_t rival;   /* see below; or 0 */
};

/* Without a progress point, nothing tells which of several busy threads that ignore each other does the work.
 * The busiest are its rivals, and each gives an answer of its own, which the interval covers. */
#define RIVALS 3

/* How a source's inputs come to a faster program. */
enum timing {
    TIMING_CLOSED,       /* as long as recorded after what they answer: replies, pauses, clients that wait */
    TIMING_OPEN,         /* at their recorded times: arrivals and deadlines */
    TIMING_CLOCK,        /* at the next tick */
    TIMING_INTERRUPTION, /* they stop the work, and keep their share of the time */
    TIMING_AT_ONCE,      /* they pace nothing, and are there whenever their turn has come */
};

/* Where a recording cannot tell how a source behaves, it is replayed in both ways. */
enum reading {
    READING_SLOW,
    READING_FAST,
    READINGS,
};

struct source {
    uint16_t timings[READINGS];
    float tick_ns;
};

enum {
    SOURCE_REPLIES,
    SOURCE_INTERRUPTIONS,
    SOURCE_ASIDES,
};

struct input {
    uint32_t source;
    uint32_t after; /* the step that it answers, which has a cell; or NO_STEP for the start of its sleep */
    float at_ns;
};

/* How far to go from the slow reading to the fast one, from 0 to 1. */
struct belief {
    float low, likely, high;
};

/* A sleep that lasts for as long as another lane takes for some steps, but does not wait for its turn. */
struct hold {
    uint32_t step;
    uint32_t before, last; /* of the other lane; the first may be NO_STEP */
};

/* A *job* is what make or its like starts in one of its slots. A *family* of jobs shares those. */
enum gate_kind {
    GATE_COUNT,  /* the step waits until so many of the family have freed their slots */
    GATE_JOB,    /* it waits for the end of that job */
    GATE_FREES,  /* that job ends with it */
    GATE_CLOSES, /* the same, but the slot was that of the jobs within it */
};

struct gate {
    uint32_t step, family, value;
    uint16_t kind;
    uint16_t doubtful; /* the recording cannot tell whether it is there */
};

/* What becomes shorter in a step when the waits at a stack do. */
struct shortening {
    uint32_t step, stack;
    float sleep_ns;   /* so much of its sleep */
    float waking_ns;  /* and so much more if there is no wait at all */
    float retried_ns; /* it had waited this long for its lock already, in naps that timed out */
    uint32_t runs;    /* its CPU time too */
};

/* Where a lane stood at the end of one piece of the recorded time. */
struct milestone {
    uint32_t team, piece, cell;
    uint32_t follows; /* the lane makes no progress itself, but has kept up with those that do */
    double recorded_ns;
};

struct request {
    uint32_t point;
    uint32_t begin, end; /* steps, which have cells */
    uint32_t piece;
};

/* What a message that woke its receiver cost on average. */
struct wake_costs {
    float waker_ns, latency_ns;
};

/* By the number of runnable threads, how many of them run. The last entry serves for all beyond. */
struct capacity {
    TABLE(float) running;
    unsigned cpus;
    float usual;  /* the part of the CPUs on offer that was used */
    double quota; /* no more than this many run; may be infinite */
};

struct script_slice {
    TABLE(struct step) steps;
    TABLE(struct task) tasks;
    TABLE(struct lane) lanes;
    TABLE(struct team) teams;
    TABLE(struct input) inputs;
    TABLE(struct hold) holds; /* by step */
    TABLE(struct gate) gates; /* likewise */
    TABLE(struct shortening) shortenings;
    TABLE(struct milestone) milestones; /* by team and piece */
    TABLE(struct request) requests;
    TABLE(double) weights; /* by team and point: its progress */
    struct capacity capacity;
    struct wake_costs wakes[DEPTHS];
    float sleep_ns; /* the CPU time of falling asleep for a message, and waking */
    uint32_t cell_count;
    uint64_t job_count;
};

/* Most steps are far shorter than the sample period. So steps are of one *sort* if threads of one kind run
 * them between the same two places, and all samples of a sort tell the shares of all its steps. */
struct sort {
    double run_ns;     /* of all its steps */
    double sampled_ns; /* the same with the costs of waking, as samples see it */
    uint32_t bin;      /* the sorts that it shares its samples with */
    uint32_t kind;
    uint32_t origin; /* a number for its kind and the place where it begins */
    uint32_t queue;  /* the sorts that took their work from one queue with it, or 0 */
};

struct bin {
    double sampled_ns, samples;
};

/* Threads that share the work of a queue: when one has less to do, it takes over from the others. */
struct sharing {
    float shared; /* the part of a difference between them that they made up for */
};

struct stack_facts {
    uint32_t first_sample; /* in the script's list, up to the next stack's */
    struct belief belief;  /* for a change to it */
    uint16_t process;      /* it stands for all that some processes do, and `waited_ns` is all their time */
    uint16_t kernel;       /* it stands for the work of a GPU */
    uint32_t spins;
    /* The waits there that can be made shorter. Waiting for work is not among them. */
    double waits, waited_ns;
    double run_ns;       /* of a process */
    double for_peers_ns; /* what a process outside the target ended */
    double for_disks_ns;
};

/* What the samples tell of threads that wait by spinning. Times are in threads at a time. */
struct spin_kind {
    double running, spinning; /* the first includes the second */
    double shared;  /* the critical path in code that several of it run at once, as no lock allows */
    double asleep;  /* the part of its threads' time */
    uint64_t spins; /* that is how it mostly waits */
};

/* A stack, as one kind runs it. */
struct spin_use {
    uint32_t kind, stack, spins;
    uint32_t code; /* its function, counted from 0 */
    uint32_t site; /* 1 + the code in which others mostly spin for it, or 0 */
    float time;
    float awaited;  /* in which others spin, and can wait for nothing else */
    float critical; /* how much of the critical path it is */
};

struct spinning {
    TABLE(struct spin_kind) kinds;
    TABLE(struct spin_use) uses;
    uint64_t any_spins; /* of the kinds */
    double running;
    double share; /* the part of that which spins */
    double blind; /* the part of the time in which they spin for no running thread */
    double doubt; /* how much of a gain that leaves open */
};

struct script_point {
    uint32_t latency, uncounted;
    double count; /* units of progress or requests, in the replayed time; 0 if it has no events */
};

/* What was measured in the replayed time. */
struct script_facts {
    double replayed_ns, busy_cpus;
    double paused_ns; /* left out, since everything stood still */
    double misplaced; /* the part of the CPU time on offer that threads waited for in vain */
    double waking;    /* what waking the receivers of messages cost, as a part of the target's CPU time */
    double crossing;  /* an interrupt for each wake-up that found no idle CPU, as a part of all CPU time */
    double throttled; /* the part of the CPU time that it asked for which a quota withheld */
};

struct script {
    TABLE(struct script_slice) slices;
    TABLE(struct script_point) points;
    TABLE(struct source) sources;
    TABLE(struct sort) sorts;
    TABLE(struct bin) bins;
    TABLE(struct sharing) queues;
    TABLE(uint32_t) samples;          /* their bins, by stack */
    TABLE(struct stack_facts) stacks; /* from 1, with one more at the end */
    struct spinning spinning;
    struct script_facts facts;
    uint32_t cpus, piece_count;
    uint64_t whole; /* it holds the target's life from start to end, without a gap */
};

#pragma GCC diagnostic pop

/* Is shown all of a script's memory. The rows of a `nested` table are shown after it, part by part. */
struct visitor {
    void (*table)(struct visitor *visitor, void *table, size_t row_size, bool nested);
    void (*plain)(struct visitor *visitor, void *bytes, size_t size);
};

void script_visit(struct script *script, struct visitor *visitor);

void script_clear(struct script *script);
void script_slice_clear(struct script_slice *slice);

/* As many CPUs as asked for, of which the usual part is used. Free its `running`. */
struct capacity capacity_even(unsigned cpus, float usual, double quota);
