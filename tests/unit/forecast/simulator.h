/* A small machine that runs scripted threads on CPUs, and records them as the recorder would. It can also run
 * the changed program, which gives the true answer to a question. It shares no code with the replay. */
#pragma once

#include "model/graph/graph.h"
#include "model/replay/forecast.h"

#define US 1000
#define MS 1000000
#define SECOND 1000000000L

#define SIM_ROLES 6
#define SIM_OPS 12
#define SIM_PATHS 16
#define SIM_WARM_UP_NS (50L * MS) /* not recorded, but for a job */

/* A queue of tokens is also a lock, a semaphore, a barrier or a socket's buffer. */
enum op_type {
    OP_REPEAT,   /* the script starts again */
    OP_WORK,     /* at `path`, for about `ns` */
    OP_NAP,      /* at `path`, for `ns`, until a timer */
    OP_DISK,     /* the same for about `ns`, until a device */
    OP_TICK,     /* until the next multiple of `ns` */
    OP_ARRIVAL,  /* until the next of random times that are `ns` apart on average */
    OP_VSYNC,    /* until the next multiple of `ns` that is still to come */
    OP_THINK,    /* for a random time, of `ns` on average */
    OP_TAKE,     /* a token from `queue`; if `ns` is set, it times out after that and tries again */
    OP_GIVE,     /* a token to `queue` */
    OP_BARRIER,  /* at `queue`, for `count` threads */
    OP_SEND,     /* a request to `queue`, on the thread's own connection */
    OP_SERVE,    /* receives any request from `queue` */
    OP_REPLY,    /* to the last request */
    OP_AWAIT,    /* receives the reply */
    OP_PROGRESS, /* counter 0; 1 begins a request and 2 ends it */
    OP_SPAWN,    /* a thread of the role `count` */
    OP_EVERY,    /* the rest of the script runs in one of `count` rounds */
    OP_TIMES,    /* the script so far runs `count` times */
    OP_EXIT,
};

struct op {
    enum op_type type;
    uint32_t path;
    int64_t ns;
    unsigned queue, count;
};

struct role {
    unsigned threads;
    struct op ops[SIM_OPS];
    bool peer;
    bool remote; /* on another host: only its messages are seen */
};

struct program {
    struct role roles[SIM_ROLES];
    unsigned cpus;
    unsigned tokens[4];       /* in the first queues, at the start */
    uint8_t calls[SIM_PATHS]; /* enum wait_call */
    unsigned groups;          /* so many copies of all roles and queues; 0 for one */
    double quota;             /* in CPUs; 0 for none */
    bool job;                 /* it ends when its first thread does, and has no progress point */
    bool latency;             /* it has a second point */
    bool keyed;               /* whose BEGIN and END take the request's number */
    int64_t length_ns;
    int64_t slice_ns; /* every other stretch of this length has samples alone; 0 for one slice */
};

struct run {
    double unit_ns; /* for a unit of progress, or for the job */
    double latency_ns, p99_ns;
    double cpu_ns; /* of the target, for a unit */
};

struct run simulate(const struct program *program, const struct question *change, uint64_t seed);
struct recording *simulate_recording(const struct program *program, uint64_t seed);
