/* The requests in one recording. An *exchange* is a request and its reply on one socket. One that recorded
 * threads serve is a *visit*, and one that they send while they serve a visit is a *call*.
 *
 * A *turn* is what one thread does for a visit before it idles or goes on to another. It is a list of *legs*,
 * each of which may wait for something, and then needs some CPU time. docs/requests.md has the method. */
#pragma once

#include "model/table.h"

#include <stdbool.h>

#define NONE UINT32_MAX

/* TCP's sequence numbers for the first byte of the request and of the reply. They are the same on both hosts,
 * also behind NAT. Both are 0 on other sockets. */
struct exchange_bytes {
    uint32_t request, reply;
};

/* So many requests with one label were read together. */
struct ask {
    uint32_t label, count;
};

/* A reply may come in many parts. Its first and its last bytes are followed from tier to tier. */
enum reply_end {
    REPLY_FIRST,
    REPLY_LAST,
    REPLY_ENDS,
};

struct flush_times {
    float run_ns, nap_ns;
};

struct visit {
    int64_t at_ns;           /* when it arrived */
    double heard_ns;         /* the same, counting only the time in replayed slices */
    float took_ns, first_ns; /* until its reply had ended, and begun; the first may be NAN */
    float open_ns;    /* how long it had waited when the slice ended, unless its reply is known; or 0 */
    float stands_for; /* so many visits, since only slices of the time were recorded */
    float pause_ns;   /* since the last reply on its connection, or NAN */
    uint32_t socket;
    float lull_ns; /* the second longest between the parts of its reply, or 0 */
    struct exchange_bytes bytes;
    uint32_t first_ask, ask_count; /* at least one */
    uint32_t first_leg, leg_count; /* turn after turn; none unless it is whole */
    uint32_t reply_legs[REPLY_ENDS];
    uint32_t first_call, call_count;
    uint32_t batch;                /* plus 1; or 0, and then without the rest: */
    uint32_t leader;               /* the visit whose flush served it */
    struct flush_times flush;      /* of a leader */
    uint32_t join_leg, served_leg; /* the last before its wait for that, and the first after */
    bool whole;                    /* its arrival and its reply lie in one slice */
    bool followed;                 /* only its arrival does, and the next send on its socket is its reply */
    bool goes_on;                  /* more of its reply seemed due when its slice ended */
    bool candidate;                /* the target served it */
};

struct call {
    int64_t at_ns;
    float took_ns, first_ns;
    uint32_t socket, label;
    uint32_t stack; /* that made it, or 0 */
    struct exchange_bytes bytes;
    uint32_t send_leg;
    uint32_t served; /* on a Unix socket, the visit that it led to; or NONE */
};

/* What a leg begins after. */
enum batching {
    BATCH_NONE,
    BATCH_FOLLOWS, /* another's flush */
    BATCH_LEADS,   /* a nap of its own flush */
};

/* Legs are counted from their visit's first. */
struct visit_leg {
    float start_ns, end_ns; /* from the visit's arrival, when it was ready to run and when it was done */
    float run_ns, recorder_ns;
    float flush_ns;      /* of its CPU time, what went to a flush for its batch */
    float cold_ns;       /* what its turn needs more for each unit of coldness */
    float delay_ns;      /* it is ready so long after the leg in `after`; or else after its turn's last leg */
    float locked_ns;     /* how long it waited for its lock, just before its start */
    uint32_t after;      /* or NONE */
    uint32_t call;       /* whose reply it waits for instead, or NONE */
    uint32_t stack;      /* where its thread slept for the delay, or 0 */
    uint32_t pool, seat; /* the second is its thread's number in that */
    uint32_t lock;       /* that it holds, or NONE */
    uint32_t first_sample, sample_count, flush_samples; /* the last come first */
    uint32_t first_timer, timer_count; /* that a turn's delay was spent in, or in a queue behind */
    float timed_ns;                    /* the first of those two parts */
    uint8_t batching;                  /* enum batching */
    uint8_t streak;                    /* its turn is the so manyth since its thread idled */
    uint8_t end;                       /* of that reply: enum reply_end */
    bool begins;                       /* a turn */
    bool woken;                        /* for that turn */
    bool takes, gives;                 /* its lock */
};

struct timer_share {
    uint32_t stack;
    float share, length_ns;
};

/* A call from the target to something outside it, for which its thread did not block. */
struct loop_call {
    int64_t after_ns, at_ns;  /* when that thread last used a socket, and when it sent this */
    float took_ns, unread_ns; /* until the reply came, and from then until it was read */
    uint32_t thread, label, stack;
};

/* Threads of one name and tier that idle in the same function. */
struct pool {
    uint32_t threads, turns; /* the first are the most that lived at once */
    uint32_t address;        /* one on which its tier listens */
    uint32_t thread;         /* one of them */
    uint32_t stack;          /* where they idle, or 0 */
    bool per_connection; /* none of them served two connections, so more connections may bring more threads */
    bool on_demand;      /* and they begin and end with their connections */
    bool bound;          /* each thread has connections of its own, and goes back and forth between them */
    float wake_ns;       /* how long one takes to wake up */
};

/* The flushes in one function, for the visits of one pool. */
struct batch_facts {
    uint32_t pool, stack;
    struct flush_times most; /* beyond these, a flush was stalled */
    int32_t in_loop;         /* by how many its followers in an event loop outnumber those that sleep */
};

struct lock_facts {
    uint32_t stack; /* where it was waited for */
    uint32_t thread;
    uint32_t seats; /* so many may hold it at once */
};

struct visits {
    TABLE(struct visit) visits; /* by the time of their first receipt */
    TABLE(struct ask) asks;
    TABLE(struct call) calls;
    TABLE(struct visit_leg) legs;
    TABLE(uint32_t) samples;            /* the legs' samples, as places among the graph's */
    TABLE(struct timer_share) timers;   /* left for whoever knows the recording's looks */
    TABLE(struct loop_call) loop_calls; /* by time, whether or not they were for a visit */
    TABLE(struct pool) pools;
    TABLE(struct lock_facts) locks;
    TABLE(struct batch_facts) batches;
    /* Of the locks whose holders could not be told, the largest part of the time in which one may be held. */
    double unknown_lock_busy;
};
