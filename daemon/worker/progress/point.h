/* One progress point, and the table of its kinds: how each is read, and what lies between two readings. */
#pragma once

#include "base/marks.h"
#include "daemon/worker/progress/triggers.h"

enum point_kind_id {
    POINT_THROUGHPUT, /* these two are counted by triggers */
    POINT_LATENCY,
    POINT_COZ_THROUGHPUT, /* and these by the program, in the marks of coz.h */
    POINT_COZ_LATENCY,
};

struct point {
    const struct point_kind *kind;
    char *name;
    uint32_t counter;                /* of its trigger; a latency's END has the next */
    const struct mark *mark, *begin; /* instead, for coz.h: the counter, and a latency's BEGIN */
    int64_t polled_ns;               /* coz.h has no events, so its requests in flight are polled */
    uint64_t in_flight_ns;
    uint64_t reviewed; /* its count at the last progress_review() */
};

struct point_reading {
    struct counter end; /* of a latency */
    uint64_t count;
    bool at_event;      /* throughput: it has just had one */
    int64_t virtual_ns; /* throughput: the clock at the last event; latency: the sum over all requests */
    bool keys_shared;   /* two of its requests in flight have had the same key */
};

struct point_span {
    uint64_t count;
    int64_t virtual_ns;
    bool unpaired; /* requests ended on other threads than they began on */
};

struct point_kind {
    bool latency;
    bool timed; /* each event has a time of its own */
    /* A point is at an event if it had one after `since_ns`. */
    struct point_reading (*read)(const struct point *point, const struct triggers *triggers,
                                 int64_t since_ns);
    /* `clock_ns` is how far the virtual clock went meanwhile. */
    struct point_span (*span)(const struct point_reading *from, const struct point_reading *to,
                              int64_t clock_ns);
    /* If it is not NULL, it must be called every POINT_POLL_NS. */
    void (*poll)(struct point *point, int64_t virtual_ns);
};

#define POINT_POLL_NS (NS_PER_MS / 2)

extern const struct point_kind point_kinds[];
