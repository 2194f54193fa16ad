/* At which rate a service's mix of requests saturates it, and what saturates first. */
#pragma once

#include "model/replay/queueing.h"

/* A service with some change. */
struct traffic_change {
    const float *runs, *waits; /* as in struct queueing_setup */
    const uint32_t *threads;   /* by resource, or 0 for as many as it had; may be NULL */
    unsigned cpus;             /* on each host, or 0 likewise */
    bool unthrottled;
};

/* For what does not change. Free it. */
static inline float *traffic_ones(uint32_t count)
{
    float *ones = zeroed(float, count);
    for (uint32_t i = 0; i < count; i++)
        ones[i] = 1;
    return ones;
}

/* What a recording cannot tell about a higher load. */
struct outlook {
    double near_grow; /* the part of the background's and the peers' CPU time that comes with the requests */
    /* The outsiders' CPU time may stay (0), or grow with the load as a client's does (1). Or it is that of
     * waking idle CPUs, and ends once there are none (-1). */
    double outsiders_grow;
    unsigned
        most_kept; /* a pool with a thread for each connection stays as it is, if it has at most so many */
    double crowd;  /* so many times the usual clients saturate it; more of them make larger batches */
};

/* A single thread with a single connection looks the same as an event loop. */
#define OUTLOOK_LIKELY ((struct outlook){0.5, 0, 1, 1})
#define OUTLOOK_WORST ((struct outlook){1, 1, UINT32_MAX, 0.5})
#define OUTLOOK_BEST ((struct outlook){0, -1, 0, 4})

struct saturation {
    double load;    /* as a multiple of the recorded one */
    uint32_t limit; /* a resource; or beyond those, a host */
};

struct saturation headroom_find(const struct traffic *traffic, const struct traffic_change *change,
                                struct outlook outlook);

/* Fills in a setup for that load. Free its `holders` and `cpus` with headroom_setup_clear(). */
struct queueing_setup headroom_setup(const struct traffic *traffic, const struct traffic_change *change,
                                     struct outlook outlook, double load);
void headroom_setup_clear(struct queueing_setup *setup);
#define auto_setup __attribute__((cleanup(headroom_setup_clear))) struct queueing_setup
