/* What each thread of a slice did when, as it was recorded, and who let it go on. */
#pragma once

#include "model/graph/graph.h"

enum span_state {
    SPAN_RUNS,
    SPAN_READY, /* it has been woken or preempted, and has no CPU yet */
    SPAN_ASLEEP,
    SPAN_ABSENT, /* not yet born, or dead */
};

/* It lasts until the next of its lane. */
struct span {
    int64_t start_ns;
    uint32_t what;     /* while it runs, the sort of its step; while asleep, its stack or 0 */
    uint32_t cause;    /* the lane that ended it, by waking it or by leaving a CPU to it; or NO_LANE */
    uint32_t process;  /* the stack that stands for the process whose own time it is, or 0 */
    float limiting_ns; /* so much of it, from its start, is on a limiting path */
    uint8_t state;     /* enum span_state */
    bool followed;     /* such a path comes from its cause */
};

struct timeline {
    const struct graph_slice *slice;
    GPtrArray *lanes; /* by lane, a GArray of its spans. The first starts at 0. */
    int64_t length_ns;
};

struct timeline timeline_new(const struct graph *graph, const struct graph_slice *slice);
void timeline_clear(void *timeline);

static inline struct span *timeline_first(const struct timeline *timeline, uint32_t lane)
{
    return &g_array_index((GArray *)timeline->lanes->pdata[lane], struct span, 0);
}

/* Where a loop over its spans ends. It starts at the timeline's length, and stands for nothing. */
static inline struct span *timeline_end(const struct timeline *timeline, uint32_t lane)
{
    return timeline_first(timeline, lane) + ((GArray *)timeline->lanes->pdata[lane])->len - 1;
}

static inline double span_length_ns(const struct span *span)
{
    return (double)(span[1].start_ns - span->start_ns);
}

/* The last span that starts before then, or else the first. */
struct span *timeline_before(const struct timeline *timeline, uint32_t lane, int64_t at_ns);
