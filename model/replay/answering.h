/* Answers "what if?" about a service, with intervals: for each endpoint's latency, and for the capacity. */
#pragma once

#include "model/replay/forecast.h"
#include "model/replay/headroom.h"

struct answering;

struct traffic_question {
    const float *running, *waiting; /* by path, the part of its time that is saved */
    const uint32_t *threads;        /* by resource of all pooled traffic, or 0; may be NULL */
    unsigned cpus;
    bool unthrottled;
    double load;             /* 0: as recorded */
    const uint64_t *changes; /* by path, a bit for each change that has it; NULL if none has two */
};

/* As multiples of the recorded load. */
struct headroom_facts {
    double load, low, high;
    uint32_t limit; /* as in struct saturation */
};

struct traffic_answer {
    struct estimate capacity, cpu_saved;
    struct headroom_facts headroom;
    bool overloaded; /* the endpoints' gains are then NAN */
};

/* The traffic must outlive it, and have arrivals. */
struct answering *answering_new(const struct traffic *traffic);
void answering_free(struct answering *answering);

const struct traffic *answering_traffic(const struct answering *answering);
struct headroom_facts answering_headroom(const struct answering *answering);
/* The mean latency of a replay with nothing changed, over the recorded one. */
double answering_fidelity(const struct answering *answering);

/* Fills in an answer for each endpoint. Several threads may ask at once. */
struct traffic_answer answering_ask(const struct answering *answering,
                                    const struct traffic_question *question, struct answer *answers);
