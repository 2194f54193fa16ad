/* A simulated service of one or two tiers, each on a host of its own, under random arrivals. It records
 * itself as the recorder would. Run with a change, it gives the true answer. It shares no code with the
 * replay. */
#pragma once

#include "profile/recording.h"

#define SHOP_ENDPOINTS 2
#define SHOP_OPS 8

enum path {
    CANDIDATE = 1,
    OTHER,
    NAPPING,
    LOCKING,
    CALLING,
    POLLING,
    TAKING_JOBS,
    PATHS,
};

enum act {
    ACT_REPLY,
    ACT_WORK, /* for about so long */
    ACT_NAP,
    ACT_LOCK,
    ACT_UNLOCK,
    ACT_COMMIT, /* until a flush that began since has ended, which is a nap of so long */
    ACT_CALL,   /* the same endpoint of the second tier */
};

struct op {
    enum act act;
    enum path path;
    int us;
};

enum style {
    STYLE_WORKERS,     /* each takes the next request, and blocks in its calls */
    STYLE_CONNECTIONS, /* the same with a thread for each connection */
    STYLE_LOOP,        /* one thread, which goes on while it awaits a reply */
    STYLE_BOUND,       /* workers, each with every so manyth connection */
    STYLE_DISPATCHER,  /* one more thread reads the requests, and wakes the workers */
};

struct tier {
    enum style style;
    unsigned threads, cpus;
    struct op ops[SHOP_ENDPOINTS][SHOP_OPS];
};

struct shop {
    struct tier tiers[2];
    double per_second;  /* a quarter of them are for the second endpoint */
    float saved[PATHS]; /* the part of each path's time */
    double load;        /* the same requests come so many times as fast; 0 for 1 */
    double cold; /* work takes so much longer after idling, and by an nth of that for the nth request since */
    bool alternates; /* the hosts record in turns, so that no slices coincide */
    unsigned batch;  /* so many requests come in each message; 0 for one */
};

struct shop_figures {
    double count[SHOP_ENDPOINTS], mean_ns[SHOP_ENDPOINTS], p99_ns[SHOP_ENDPOINTS];
};

/* A label is its endpoint plus 1. Free the recordings, unless that is NULL. */
struct shop_figures shop_run(const struct shop *shop, struct recording *recordings[2]);
