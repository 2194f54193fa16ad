/* The stages in which graph.c builds a graph, in their order, and what they share. */
#pragma once

#include "model/graph/graph.h"
#include "model/graph/tunables.h"

#include <math.h>

/* reader.c, with pauses.c, syncs.c, devices.c and capacity.c: events become steps and samples. */
void reader_read(struct graph *graph);
/* Which begin and end of a latency belong together. */
void requests_pair(const struct graph *graph, struct graph_slice *slice);
void kinds_find(struct graph *graph);
void executors_find(struct graph *graph);
/* The requests that threads served, in the stages of serving.h. */
void visits_find(struct graph *graph);
void visits_clear(struct visits *visits);
/* Which executors the work depends on. */
void parts_find(struct graph *graph);
/* How messages from outside come to a faster program, and timers. */
void clients_find(struct graph *graph);
void timers_find(struct graph *graph);
void sorts_find(struct graph *graph);
void queues_find(struct graph *graph);
/* What becomes of the waits for the background. */
void holds_find(const struct graph *graph, struct graph_slice *slice);
/* Beyond this, one of the times was stalled. It sorts them. */
float stall_limit(doubles *times);
void wakes_measure(struct graph *graph, struct graph_slice *slice);
/* What it means to make each wait shorter. */
void waits_find(struct graph *graph, struct graph_slice *slice);
/* Whose steps decide when the work is done. */
void teams_find(const struct graph *graph, struct graph_slice *slice);
/* What it means to make each process faster. */
void commands_find(struct graph *graph, struct graph_slice *slice);
/* What the jobs of make and its like need in order to start. */
void slots_find(const struct graph *graph, struct graph_slice *slice);
/* Which steps may change their order. After this, a step's `next` is within its task. */
void tasks_cut(struct graph_slice *slice);
void spinning_find(struct graph *graph);

/* ---- steps.c: adds to a slice ---- */

uint32_t slice_add_lane(struct graph_slice *slice, uint32_t thread, bool candidate);
/* An empty step at the end of a lane. Pointers to steps and facts do not outlast it. */
uint32_t slice_add_step(struct graph_slice *slice, uint32_t lane, enum step_action action, int64_t at_ns);
/* A message from outside. Returns its emit, which a nap comes before. */
uint32_t slice_add_arrival(struct graph_slice *slice, uint32_t socket, int64_t at_ns);
/* The step's sleep is for an input, which answers the step `after` or NO_STEP. */
void slice_await_input(struct graph_slice *slice, uint32_t step, uint32_t source, uint32_t after);
/* Gives the step a cell, unless it has one, and returns that. */
uint32_t slice_note_step(struct graph_slice *slice, uint32_t step);

static inline struct step *step_at(const struct graph_slice *slice, uint32_t index)
{
    return &slice->script.steps.rows[index];
}

static inline struct step_facts *facts_at(const struct graph_slice *slice, uint32_t index)
{
    return &slice->facts.rows[index];
}

static inline struct lane_facts *lane_of(const struct graph_slice *slice, uint32_t step)
{
    return &slice->lanes.rows[step_at(slice, step)->lane];
}

static inline uint32_t executor_of(const struct graph *graph, const struct graph_slice *slice, uint32_t step)
{
    return graph->threads.rows[lane_of(slice, step)->thread].executor;
}

static inline int64_t asleep_at(const struct graph_slice *slice, uint32_t step)
{
    return facts_at(slice, step)->at_ns - (int64_t)step_at(slice, step)->slept_ns;
}

static inline double due_after_ns(const struct step_facts *nap)
{
    return nap->woken_ns - nap->late_ns;
}

static inline bool is_receipt(const struct graph_slice *slice, uint32_t step)
{
    return step != NO_STEP && facts_at(slice, step)->socket && step_at(slice, step)->action != STEP_EMIT;
}

static inline uint32_t piece_at(const struct graph_slice *slice, int64_t at_ns)
{
    return slice->first_piece +
           (uint32_t)MIN(at_ns / (slice->length_ns / slice->piece_count + 1), slice->piece_count - 1);
}

static inline bool call_takes_work(enum wait_call call)
{
    return call == WAIT_POLL || call == WAIT_ACCEPTED || call == WAIT_THREAD || call == WAIT_BARRIER ||
           call == WAIT_RING;
}

/* ---- Small tools ---- */

struct sum {
    double total, count;
};

/* So many of NONE, or of NO_STEP. Free it. */
static inline uint32_t *none_of(uint32_t count)
{
    return memset(zeroed(uint32_t, count), 0xff, count * sizeof(uint32_t));
}

/* Sets of numbers, each at first by itself. Two are joined by making one's root the other's. Free it. */
static inline uint32_t *roots_new(uint32_t count)
{
    uint32_t *roots = zeroed(uint32_t, count);
    for (uint32_t i = 0; i < count; i++)
        roots[i] = i;
    return roots;
}

static inline uint32_t root_of(uint32_t *roots, uint32_t number)
{
    while (roots[number] != number)
        number = roots[number] = roots[roots[number]];
    return number;
}

static inline void *pair_key(uint32_t high, uint32_t low)
{
    /* GLib hashes the low half alone. */
    return GSIZE_TO_POINTER((uint64_t)high << 32 | (low ^ high * 2654435761U));
}

/* Numbers the pairs from 0, in the order in which they are first met. */
static inline uint32_t pair_number(GHashTable *numbers, uint32_t high, uint32_t low)
{
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, pair_key(high, low)));
    if (!number)
        g_hash_table_insert(numbers, pair_key(high, low),
                            GUINT_TO_POINTER(number = g_hash_table_size(numbers) + 1));
    return number - 1;
}

/* The pair's row in a table that has one for each number. A new one is all zero. */
#define pair_row(table, numbers, high, low)                                                                  \
    ({                                                                                                       \
        uint32_t number_ = pair_number(numbers, high, low);                                                  \
        if (number_ == (table)->count)                                                                       \
            table_grow(table);                                                                               \
        &(table)->rows[number_];                                                                             \
    })
