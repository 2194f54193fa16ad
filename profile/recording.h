/* What a forecast is made from: who ran what, and who woke whom. */
#pragma once

#include "profile/event.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum thread_role {
    THREAD_CANDIDATE, /* of the target, and sampled */
    THREAD_PEER,      /* any other: a client, a service or a thread that was left out */
};

struct recorded_thread {
    uint32_t group; /* threads of one program and name share it */
    enum thread_role role;
    uint32_t process; /* a number that its threads share, or 0 if that is not known */
    uint32_t command; /* that it runs, or 0 */
};

/* One run of a program, with the threads and the processes that it forks. */
struct recorded_command {
    uint32_t thread; /* the first */
    uint32_t stack;  /* stands for all that commands like it do */
    bool executed;   /* while it was recorded */
    bool dispatches; /* it keeps so many jobs running, as make does */
    bool names_files;
    GArray *written_ns; /* double: when those were last written, if that was while it was recorded */
};

struct recorded_socket {
    bool stream, tcp; /* only streams carry requests */
    bool accepted;
    uint32_t address; /* a number for where it was accepted, or else for what it is connected to; or 0 */
};

/* It began after the slice in which its request was read. */
struct late_reply {
    uint32_t socket;
    int64_t asked_ns, replied_ns;
};

/* What a thread fell asleep in. The values are stored. */
enum wait_call {
    WAIT_UNKNOWN,
    WAIT_SLEEP,     /* for a length of time */
    WAIT_DEADLINE,  /* until a time of the clock, or for a timer's file */
    WAIT_LOCK,      /* known to be a lock */
    WAIT_THREAD,    /* any other futex, a semaphore, a signal or a child */
    WAIT_POLL,      /* on a set of files */
    WAIT_ACCEPTED,  /* for a connection, or for data on one that it accepted */
    WAIT_CONNECTED, /* on a connection that it made, or to send on any */
    WAIT_PIPE,
    WAIT_FILE,
    WAIT_FAULT,
    WAIT_BARRIER,
    WAIT_KERNEL, /* no sleep of a thread, but the work of a GPU */
    WAIT_RING,   /* for io_uring, and so for files and sockets alike */
    WAIT_CALLS,
};

/* What the names in a sleep's stack tell beyond its call. */
enum sleep_trait {
    SLEEP_RELAYED = 1, /* its timer may be kept by another thread, as that of a pinned virtual thread is */
    SLEEP_POOLED,      /* its lock lets several in at once */
};

/* What the recorder took from a thread. */
struct recorder_costs {
    double event_ns, sample_ns, trap_ns[TRAPS];
};

enum slice_use {
    SLICE_REPLAYED,
    SLICE_COUNTED, /* a hot progress point was probed in it, so it only tells who makes how much progress */
    SLICE_SAMPLED, /* it has samples alone */
};

/* A stretch of time, recorded without a gap. */
struct slice {
    enum slice_use use;
    bool probed; /* it has the progress events */
    int64_t start_ns, end_ns;
    struct recorder_costs costs;
    double throttled_ns; /* how long a CPU quota held the target back, summed over the CPUs */
    double others_ns;    /* what all but the recorded threads and the profiler took of the target's CPUs */
    GArray *events; /* struct event, by time, within the slice; every id is within the recording's tables */
};

struct recorded_point {
    bool latency;
    bool uncounted;   /* it has no events: the work as a whole stands for it */
    uint32_t counter; /* a latency's END has the next */
};

/* Ids count from 1, so each table's first row is unused. */
struct recording {
    unsigned cpus;      /* that the target may use */
    bool whole;         /* it holds the target's life from start to end */
    GArray *threads;    /* struct recorded_thread */
    GArray *stacks;     /* uint32_t: a number that stacks share if they are in the same function */
    uint32_t scheduler; /* of those, that of the stacks at which a runtime of tasks has none to run; or 0 */
    GArray *calls;      /* uint8_t by stack: enum wait_call. Stacks beyond its end have WAIT_UNKNOWN. */
    GArray *spins;      /* bool by stack: it waits by spinning. Those beyond its end do not. */
    GArray *traits;     /* uint8_t by stack, likewise: enum sleep_trait */
    GArray *sockets;    /* struct recorded_socket. A recording of format 1 or 2 has none. */
    GArray *replies;    /* struct late_reply, from 0 */
    GArray *commands;   /* struct recorded_command */
    GArray *points;     /* struct recorded_point, from 0 */
    GArray *slices;     /* struct slice */
};

struct recording *recording_new(void);
void recording_free(struct recording *recording);

/* From the start of its first slice to the end of its last. It must have one. */
int64_t recording_length_ns(const struct recording *recording);
