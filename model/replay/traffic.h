/* All that a replay needs of a service's requests, on one host or on several. model/service writes it.
 *
 * Unlike a script of threads, it keeps no order but that within each request. Who queues behind whom is
 * decided anew, so it can be played at another load, or with other pools. */
#pragma once

#include "model/table.h"

#include <stdbool.h>

#pragma GCC diagnostic push
#pragma GCC diagnostic warning "-Wpadded"

#define TRAFFIC_PIECES 16
#define NO_LEG UINT32_MAX
#define NO_LOCK UINT32_MAX

/* It waits, takes what it needs, and runs. The legs of a turn follow each other, and hold one thread. */
struct leg {
    float run_ns, delay_ns;
    float ready_ns; /* how long it waited for a CPU when it was recorded */
    float cold_ns;  /* what its turn needs more for each unit of coldness */
    uint32_t after; /* the delay counts from when this leg is done; or with NO_LEG from the turn's last */
    uint32_t bin;
    uint32_t run_within, delay_within; /* the waits that each is part of */
    uint32_t seat;                     /* its thread's number in its pool */
    uint32_t pool, lock;               /* resources */
    bool begins, ends;                 /* its turn */
    uint8_t streak;                    /* it was the so manyth since its thread idled */
    uint8_t flags;
};

static inline bool leg_waits(const struct leg *leg)
{
    return leg->after != NO_LEG || leg->delay_ns > 0;
}

enum {
    LEG_TAKES = 1,
    LEG_GIVES = 2,
    LEG_JOINS = 4,   /* it and the next are a flush, unless another begins while it queues */
    LEG_HURRIES = 8, /* its turn goes first, as a loop's reply after a flush does */
};

/* 1 for a turn that its thread wakes for. Half of that is for sleeping at all, and the rest wears off. */
static inline float coldness_of(uint32_t streak)
{
    return streak == 1 ? 1 : 0.5F / (float)streak;
}

struct arrival {
    double at_ns;
    float pause_ns; /* since its client's last reply */
    uint32_t first_leg, leg_count, reply_leg;
    uint32_t first_order, order_count;
};

/* The requests of an arrival that are for one endpoint. */
struct order {
    uint32_t endpoint;
    float took_ns;   /* as recorded */
    float hidden_ns; /* of that, in waits that only a runtime of tasks saw, as for a goroutine's lock */
};

/* A pool of threads, a lock, or the log that a batch is flushed to. */
struct resource {
    uint32_t holders;
    uint32_t host;
    uint32_t grows;   /* more connections would bring more threads */
    uint32_t bound;   /* a turn waits for the thread that has its connection */
    uint32_t within;  /* of a lock: the wait for it */
    uint32_t batches; /* it serves all that wait at once, and so is no limit by itself */
    float wake_ns;
    float crowding_ns; /* how long one of its threads waits for a CPU when it wakes, for each that runs
                          already */
};

struct traffic_host {
    uint32_t first_running, running_count; /* by the number of runnable threads, how many run */
    uint32_t cpus;
    uint32_t background_bin;
    double background, peers,
        outsiders;         /* CPUs that each takes outside the requests; the first is the target */
    double quota, ceiling; /* CPUs that it may use on average, and at once; may be infinite */
};

/* A wait that lies within another. The first is none. Where one delay is several waits in a row, each has a
 * share of it, and its leg has the last. */
struct nested_wait {
    uint32_t outer, path;
    uint32_t before; /* in that row; else the outer one */
    float share;
};

/* Legs that share their samples. */
struct traffic_bin {
    double run_ns, samples;
    uint32_t endpoint; /* or the number of endpoints, for the background */
    uint32_t family;   /* the bins of one endpoint, pool and lock */
};

struct traffic_sample {
    uint32_t path, bin;
};

/* The part of an endpoint's requests that were longer than any that a slice holds, and so are not replayed.
 */
struct unseen {
    float time, count;
};

struct traffic {
    TABLE(struct arrival) arrivals; /* by time */
    TABLE(struct order) orders;
    TABLE(struct leg) legs;
    TABLE(struct resource) resources;
    TABLE(struct traffic_host) hosts;
    TABLE(float) running;
    TABLE(struct nested_wait) waits; /* each after its outer one */
    TABLE(struct traffic_bin) bins;
    TABLE(struct traffic_sample) samples;
    TABLE(uint32_t) endpoints;   /* their places among the answers */
    TABLE(struct unseen) unseen; /* by endpoint */
    double span_ns;              /* in which the arrivals come */
    double lock_busy;            /* the most that a lock may be held which is not among the resources */
    double asking; /* unless 0, its clients' throughput is wanted, and they wait for this part of the time */
    uint32_t family_count;
    uint32_t first_resource; /* among those of all pooled traffic */
    uint32_t point;          /* the place of the capacity among the answers */
    uint32_t clients;        /* so many wait for their replies; 0 if the arrivals keep their times */
};

#pragma GCC diagnostic pop

struct visitor;
void traffic_visit(struct traffic *traffic, struct visitor *visitor);
void traffic_clear(struct traffic *traffic);
