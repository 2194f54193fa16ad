/* The graph of the work in a recording: who did what, and what each step had to wait for. This is the only
 * reader of events. Forecasts replay its script, and timelines, locks and rates come from the facts beside
 * that. docs/forecasts.md describes it. */
#pragma once

#include "model/graph/visits.h"
#include "model/replay/script.h"
#include "profile/recording.h"

#define NO_LANE UINT32_MAX
#define NO_SAMPLE UINT32_MAX
#define NO_SORT UINT32_MAX

/* What ended a sleep. */
enum wait_end {
    ENDED_BY_TIMER,
    ENDED_BY_DEVICE,
    ENDED_BY_OUTSIDER,
    ENDED_BY_MESSAGE, /* from outside the recording */
    ENDED_BY_PEER,
    ENDED_BY_THREAD, /* of the target */
};

/* What is known of a step besides what a replay needs. */
struct step_facts {
    int64_t at_ns;     /* when it was done, from the slice's start */
    float woken_ns;    /* how long its sleep had lasted at the wake-up */
    float late_ns;     /* how much of that its timer was late by */
    uint32_t before;   /* the last step of its lane, or NO_STEP */
    uint32_t waker;    /* the step that ended its sleep, or NO_STEP */
    uint32_t from, to; /* places */
    uint32_t stack;    /* where it slept, or 0 */
    uint32_t socket;   /* of its own that it sent or received on, or 0 */
    uint32_t last_sample, sample_count;
    uint8_t end;     /* enum wait_end */
    uint8_t receipt; /* enum receipt */
    bool slept;
    bool birth;     /* the wait is for the thread's creation */
    bool blocked;   /* it slept uninterruptibly */
    bool spare_cpu; /* there was one when it was woken */
    bool awaited;   /* another thread slept through the end of its nap, until this lane woke it */
    bool replying;  /* and that thread had asked for something */
};

struct lane_facts {
    uint32_t thread; /* 0 for a sender outside the recording */
    uint32_t first_step, last_step;
    bool candidate, alive;
    double cpu_ns, recorder_ns; /* its own, and what the recorder took besides */
    double progress[RECORDING_MAX_COUNTERS];
};

/* A thread was ready, and had no CPU. */
struct queueing {
    int64_t start_ns, end_ns;
    uint32_t lane;
    uint32_t giver; /* the lane whose CPU it had to wait for, or NO_LANE */
};

/* A thread passed a progress point. */
struct pass {
    int64_t at_ns;
    uint32_t counter, key;
    uint32_t step; /* for a latency */
};

/* A thread sent bytes on a socket, or took some. */
struct transfer {
    int64_t at_ns;
    int64_t came_ns; /* when the bytes that it took had arrived, or -1 */
    uint32_t step, socket, offset;
    uint32_t caller;     /* the stack that sent it, or 0 */
    uint32_t first_part; /* or NONE if its protocol is not known */
    bool sent;
};

struct transfer_part {
    uint32_t label, stream, count;
    uint32_t next;
    uint8_t kind; /* enum message_part */
};

struct graph_slice {
    struct script_slice script;
    TABLE(struct step_facts) facts; /* by step */
    TABLE(struct lane_facts) lanes;
    TABLE(struct queueing) queueings; /* by their ends */
    TABLE(struct pass) passes;
    TABLE(struct transfer) transfers;
    TABLE(struct transfer_part) parts;
    GHashTable *senders; /* by socket, the lane of what comes to it from outside */
    bool probed;         /* it has the passes */
    int64_t start_ns;    /* as recorded */
    int64_t length_ns;   /* without its pauses */
    double idle_ns;      /* no recorded thread was ready or running */
    double misplaced_ns; /* threads were kept waiting while a CPU had none of them */
    double throttled_ns; /* the same, by a quota */
    double others_ns;    /* what the target's CPUs gave to all that is not recorded */
    uint32_t first_piece, piece_count;
};

struct sample {
    int64_t time_ns;
    uint32_t thread, stack;
    uint32_t before; /* in its step, or NO_SAMPLE */
    uint32_t sort;   /* NO_SORT between the replayed slices */
};

enum part {
    PART_BACKGROUND, /* it goes by the clock or by other business, and the work does not keep its pace */
    PART_FOLLOWS,    /* the work feeds it, or is fed by it */
    PART_LEADS,      /* the work is done when it is */
};

/* Threads of one kind that sleep longest at the same place, such as a pool or an event loop. */
struct executor {
    enum part part;
    uint32_t rival; /* its number among those, or 0 */
    bool candidate;
    bool client; /* it sends to connections that the target accepted */
    double cpu_ns;
    double
        rates[RECORDING_MAX_COUNTERS]; /* of progress for each nanosecond of CPU time, where it was probed */
};

struct thread_facts {
    uint32_t kind; /* threads whose samples are alike */
    uint32_t executor;
};

typedef TABLE(struct graph_slice) graph_slices;

struct graph {
    const struct recording *recording;
    struct script script;
    graph_slices slices;                /* that are replayed */
    graph_slices counted;               /* that only tell who makes how much progress */
    TABLE(struct sample) samples;       /* by time */
    TABLE(struct thread_facts) threads; /* by the recording's ids */
    TABLE(struct executor) executors;
    struct visits visits;
    uint32_t kind_count;
    double sample_cost_ns; /* what a sample took from its thread */
    double doubtful_ns;    /* the time slept for sources that have two readings */
};

/* The recording must outlive it. */
struct graph *graph_new(const struct recording *recording);
void graph_free(struct graph *graph);

static inline struct executor *graph_executor(const struct graph *graph, const struct graph_slice *slice,
                                              uint32_t lane)
{
    return &graph->executors.rows[graph->threads.rows[slice->lanes.rows[lane].thread].executor];
}

/* NULL if it is not known, or the lane is not the target's. */
static inline const struct recorded_command *graph_command(const struct graph *graph,
                                                           const struct graph_slice *slice, uint32_t lane)
{
    const struct recording *recording = graph->recording;
    uint32_t id =
        g_array_index(recording->threads, struct recorded_thread, slice->lanes.rows[lane].thread).command;
    return id ? &g_array_index(recording->commands, struct recorded_command, id) : NULL;
}

/* How many units of a point's progress a lane made. Without events, its CPU time stands for them. */
double graph_progress(const struct graph *graph, const struct graph_slice *slice, uint32_t lane, guint point);

static inline enum wait_call wait_call_at(const struct recording *recording, uint32_t stack)
{
    return stack && stack < recording->calls->len ? g_array_index(recording->calls, uint8_t, stack)
                                                  : WAIT_UNKNOWN;
}

static inline bool sleep_is(const struct recording *recording, uint32_t stack, enum sleep_trait trait)
{
    return stack < recording->traits->len && g_array_index(recording->traits, uint8_t, stack) == trait;
}
