/* A slice while its events are being read, by reader.c for threads and by devices.c for GPUs. */
#pragma once

#include "model/graph/stages.h"

#define NO_EVENT UINT32_MAX

enum life {
    LIFE_UNSEEN,
    LIFE_RUNNING,
    LIFE_PREEMPTED,
    LIFE_ASLEEP,
    LIFE_OVER,
};

/* One thread, as far as it has been read. */
struct cursor {
    uint32_t lane;
    enum life life;
    int64_t since_ns;
    uint32_t since_event;

    /* The step that is open. */
    double cpu_ns, recorder_ns;
    uint32_t from, piece, last_sample, sample_count;

    struct event stop;              /* at which it fell asleep */
    uint32_t met_by;                /* at a barrier: the step in which its waker would wait for it, or 0 */
    uint32_t wake_event, wake_step; /* the last since it last got a CPU; the step is NO_STEP for an alarm */
    uint32_t timeouts;              /* the first of its latest naps that timed out and did nothing */
    uint32_t timeout_place, woken_place;

    uint32_t transfer, part; /* its latest, or NONE */
    uint32_t delivery;       /* the send that is under way */
    double gap_ns;           /* its CPU time since it last used a socket, at `gap_place` */
    uint32_t gap_place;
    bool gap_slept;

    /* Of a GPU, whose `since_ns` is when its last known work ended. */
    GQueue launches; /* the steps that launched what is pending */
    bool filled;     /* its queue was full at that time */
};

/* The CPU time between two places, without and with a sleep. */
struct gap {
    struct sum awake, slept;
};

struct wake {
    uint32_t step, event;
};

struct reader {
    struct graph *graph;
    struct graph_slice *slice;
    const struct slice *recorded; /* without its pauses */
    const struct event *events;
    uint32_t at; /* the event being read */
    int64_t now_ns;
    struct cursor **cursors;   /* by thread; NULL until it is met */
    int32_t *queued, *running; /* by event, the change in the number of each */
    GHashTable *unread;        /* by socket, the first delivery since the last receipt */
    GHashTable *gap_numbers;
    TABLE(struct gap) gaps;
    TABLE(struct wake) wakes;
};

struct cursor *cursor_of(struct reader *reader, uint32_t thread);

/* Ends the open step at a place, and returns it. */
uint32_t cursor_cut(struct reader *reader, struct cursor *cursor, uint32_t place, enum step_action action);

static inline uint32_t cursor_last_step(const struct reader *reader, const struct cursor *cursor)
{
    return reader->slice->lanes.rows[cursor->lane].last_step;
}

static inline double cursor_cpu_ns(const struct cursor *cursor)
{
    return fmax(cursor->cpu_ns - cursor->recorder_ns, 0);
}

/* Drop the reference to its events. */
struct slice pauses_close(const struct slice *slice);

/* By thread, whether it works for a GPU. NULL if the recording has no GPU. Free it. */
bool *syncs_find_servants(const struct recording *recording);
/* Replaces the slice's events, so that each wait for a GPU is one sleep. */
void syncs_simplify(struct slice *slice, const bool *servants);

/* These take the events that syncs_simplify() leaves. The last returns the step that was waited for. */
void device_gets_work(struct reader *reader, struct cursor *launcher, const struct event *launch);
void device_was_idle(struct reader *reader, const struct event *awaited);
uint32_t device_finishes(struct reader *reader, struct cursor *sleeper, const struct event *awaited);

/* Once all events are read. */
void capacity_measure(const struct reader *reader);
