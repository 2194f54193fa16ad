/* A target that answers requests: its endpoints, where their time goes, and how much more load fits. All of
 * it is as recorded. What a change would bring is asked of the forecaster. docs/requests.md has the method.
 */
#pragma once

#include "model/estimate.h"
#include "profile/profile.h"

struct forecaster;

/* What a request's time goes to. */
enum spending {
    SPENT_QUEUED, /* for one of a pool's threads */
    SPENT_READY,  /* for a CPU */
    SPENT_RUNNING,
    SPENT_LOCKED,  /* for a lock */
    SPENT_ASLEEP,  /* for a timer, a disk or another thread */
    SPENT_CALLING, /* for the reply of another tier, which may be recorded or not */
    SPENT_UNSEEN,  /* it outlasted its slice, and none like it was seen whole */
};

/* A stretch of one request. */
struct service_span {
    enum spending spending;
    double start_ns, end_ns; /* from the request's arrival. Another host's are centred within their call. */
    double awaited_ns;       /* how much of it held the request up; the rest lay beside something that did */
    unsigned depth;          /* how many calls it lies within; those have spans of their own */
    int parent;              /* the index of the innermost of them, or -1 */
    bool holds;              /* its pool's thread is kept meanwhile, unlike in an event loop's wait */
    bool in_target;          /* and not in a peer, which has no rows */
    const char *tier;        /* the name of the pool's threads, such as "postgres" */
    const char *host;
    /* Where it slept or made the call; or, if it ran, what most of its samples have. May be NULL. */
    const struct profile_path *path;
    const char *label;   /* of a call: what it asked for, or NULL */
    const char *address; /* of a call: whom it asked, or NULL */
};

struct served {
    double at_ns, took_ns; /* the first counts from the start of its recording */
    unsigned run;          /* in the profile */
    unsigned count;        /* more than 1 for requests that were read and answered together */
    uint32_t site, visit;  /* for service_spans() */
    double weight;         /* `count`, for the time that its slice stands for */
};

struct endpoint {
    const struct profile_point *point;          /* has its name */
    double per_second, mean_ns, p50_ns, p99_ns; /* the last is there however few the requests are */
    double cpu_ns;                              /* of one request, in all recorded tiers */
    GArray *requests;                           /* struct served: those of known latency, by run and time */
};

struct headroom {
    double per_second, low, high; /* at which the same mix saturates */
    const char *limit;            /* what saturates first, in words, as "the 2 threads of gunicorn" */
    double others;                /* if that is a host's CPUs, how many of them other programs take */
};

/* Threads that take turns at the same work. */
struct service_pool {
    const char *name;
    unsigned threads;
    double busy;    /* the part of their time */
    bool on_demand; /* one is made for each connection, and `threads` were the most at once */
};

enum holding {
    HELD_NOT,
    HELD_STREAM, /* its reply goes on */
    HELD_POLL,   /* it waits until there is something to tell */
};

/* The requests of one name that are meant to wait, and so count nowhere else. */
struct held {
    const char *name;
    enum holding holding;
    const char *ended_by; /* the name of the requests that end its waits, or NULL */
    unsigned count;
};

struct service {
    const struct profile_point *point; /* `requests` */
    GArray *endpoints;                 /* struct endpoint; that which costs users most time comes first */
    GArray *pools;                     /* struct service_pool */
    GArray *held;                      /* struct held */
    double per_second;
    struct headroom headroom;
    bool saturated; /* its clients ask again as soon as they are answered, as a benchmark's do */
    bool job;       /* most of its CPU time is for no request */
};

/* struct service_span, by their starts. A call may overlap others, and its own tier's work. Free it. */
GArray *service_spans(const struct forecaster *forecaster, const struct served *request);

/* By the index of the forecaster's paths, how many of an endpoint's samples each has. With `caller`, only
 * those in other tiers while they served the calls made at that path. Free it. */
double *service_samples(const struct forecaster *forecaster, const struct endpoint *endpoint,
                        const struct profile_path *caller);

/* NULL if the point is none, or there is no forecaster. */
const struct endpoint *service_endpoint(const struct forecaster *forecaster,
                                        const struct profile_point *point);

/* A pool is named after its threads, or THREADS:ADDRESS by its tier, or THREADS:FUNCTION by where they idle.
 * A glob may match either part. */
bool service_pool_matches(const char *glob, const char *name);
