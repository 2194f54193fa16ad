/* The stages that find a recording's visits, in their order, and what they share. */
#pragma once

#include "model/graph/stages.h"

struct exchange {
    int64_t start_ns, end_ns; /* from its arrival or first send, to the reply's last byte or INT64_MAX */
    float pause_ns;
    float lulls_ns[2]; /* the two longest between the parts of its reply */
    uint32_t socket, process;
    uint32_t first;                 /* its first transfer, or NONE if the request came before the slice */
    uint32_t replies[REPLY_ENDS];   /* the transfers of its reply, once it has one */
    int64_t replied_ns[REPLY_ENDS]; /* of a call: when those bytes came */
    uint32_t label, count;
    uint32_t more_asks; /* the latest of those with other labels, or NONE */
    uint32_t stack;     /* that made a call */
    struct exchange_bytes bytes;
    uint32_t parent;        /* of a call: the exchange of its visit, or NONE */
    uint32_t number;        /* among the recording's visits or calls, once it is one */
    uint32_t batch, leader; /* as in struct visit, but the second is an exchange, or NONE */
    bool served, whole, followed, goes_on;
    bool done; /* its protocol said that the reply ends */
};

struct further_ask {
    struct ask ask;
    uint32_t before;
};

struct turn {
    uint32_t owner;       /* an exchange */
    uint32_t first, last; /* steps */
    int64_t start_ns;
    int64_t idled_ns; /* when its thread was last woken from idling */
    uint32_t waker;   /* the step that woke it for this turn, or NO_STEP */
    uint32_t lock;    /* or NONE */
    float take, give; /* the positions between which it holds that; NAN if it does whenever it runs */
    float cold_ns;
    uint8_t streak;
    bool woken, then_idles;
    bool follows; /* a flush that its thread made for another */
};

/* What is known of a step. */
struct step_use {
    uint32_t owner;    /* the exchange that its CPU time went to, or NONE */
    uint32_t transfer; /* at its end, or NONE */
    uint32_t turn, leg;
    float position; /* at its end: the sends and naps of its turn so far, plus the part of the way to the next
                     */
    uint8_t batching; /* of the sleep that it ends in */
    bool idle;        /* it ends in a wait for work */
    bool awaited;     /* it woke another thread of its visit */
    bool locked;      /* it ends in a wait for its turn's lock */
};

struct served_slice {
    const struct graph_slice *slice;
    TABLE(struct exchange) exchanges;
    TABLE(struct further_ask) asks;
    uint32_t *exchange_of; /* by transfer, or NONE */
    struct step_use *uses;
    TABLE(struct turn) turns; /* by owner and start */
};

struct serving {
    struct graph *graph;
    TABLE(struct served_slice) slices;
    uint32_t *pool_of, *seat_of; /* by thread */
};

void exchanges_find(const struct graph *graph, struct served_slice *served);
/* Which visit made each call. */
void callers_find(struct served_slice *served);
void loop_calls_find(struct graph *graph, const struct served_slice *served);
/* Which visit each step worked for, and so the turns. */
void owners_find(struct serving *serving);
void jobs_claim(const struct graph *graph, struct served_slice *served); /* a part of that */
void pools_find(struct serving *serving);
/* Of a pool whose threads come and go, how many there were at once. */
void lives_count(struct serving *serving);
void batches_find(struct serving *serving);
void warmth_measure(struct serving *serving);
/* Where turns hold a lock, also those that never waited for it. */
void sections_find(struct serving *serving);
void legs_write(struct serving *serving);
void flushes_split(struct serving *serving);

static inline const struct transfer *transfer_at(const struct served_slice *served, uint32_t index)
{
    return &served->slice->transfers.rows[index];
}

/* The exchange of the visit that a transfer belongs to, or NONE. */
static inline uint32_t transfer_owner(const struct served_slice *served, uint32_t transfer)
{
    uint32_t index = transfer == NONE ? NONE : served->exchange_of[transfer];
    return index == NONE || served->exchanges.rows[index].served ? index
                                                                 : served->exchanges.rows[index].parent;
}

static inline const struct recorded_thread *recorded_thread_of(const struct graph *graph,
                                                               const struct graph_slice *slice, uint32_t step)
{
    return &g_array_index(graph->recording->threads, struct recorded_thread, lane_of(slice, step)->thread);
}

static inline bool sleeps_for_lock(const struct graph *graph, const struct graph_slice *slice, uint32_t step)
{
    return facts_at(slice, step)->slept &&
           wait_call_at(graph->recording, facts_at(slice, step)->stack) == WAIT_LOCK;
}

/* Whether a request or a reply ended the sleep. Threads also wake each other through sockets that carry
 * neither. */
static inline bool sleeps_for_exchange(const struct served_slice *served, uint32_t step)
{
    uint32_t next = step_at(served->slice, step)->next,
             transfer = next == NO_STEP ? NONE : served->uses[next].transfer;
    return step_at(served->slice, step)->message &&
           (transfer == NONE || served->exchange_of[transfer] != NONE);
}

static inline bool sleeps_by_itself(const struct step_facts *facts)
{
    return facts->slept && (facts->end == ENDED_BY_TIMER || facts->end == ENDED_BY_DEVICE);
}

static inline int64_t step_start_ns(const struct graph_slice *slice, uint32_t step)
{
    uint32_t before = facts_at(slice, step)->before;
    return before == NO_STEP ? 0 : facts_at(slice, before)->at_ns;
}

#define turn_foreach(step, served, turn)                                                                     \
    for (uint32_t step = (turn)->first; (step) != NO_STEP;                                                   \
         (step) = (step) == (turn)->last ? NO_STEP : step_at((served)->slice, step)->next)
