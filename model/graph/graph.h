/* One slice, made ready for replay. steps.c turns its events into steps, wakes.c measures what waking costs,
 * capacity.c how the CPUs were shared, teams.c finds whose steps decide when the work is done, and tasks.c
 * which steps may change their order. */
#pragma once

#include "model/replay/replay.h"
#include "model/replay/shares.h"

#define NO_EVENT UINT32_MAX

/* What is known of a step besides what a replay needs. */
struct step_facts {
    int64_t at_ns;  /* when it was done, from the slice's start */
    float slept_ns; /* of a wait or a nap */
    float ended_ns; /* how long its sleep, or the one that it ended, had lasted at the wake-up */
    uint32_t strand;
    uint32_t stack;  /* where it slept, or 0 */
    uint32_t event;  /* of an emit: its wake-up, or NO_EVENT */
    uint32_t socket; /* of its own that it sent or received on, or 0 */
    uint8_t end;     /* of its sleep: enum wait_end */
    bool slept;
    bool replying; /* the target waits for its outcome */
    bool birth;    /* the wait is for the thread's creation */
};

struct strand_facts {
    uint32_t thread, kind, first_step;
    bool candidate, alive, background;
    double cpu_ns;
    double progress[RECORDING_MAX_COUNTERS];
};

/* Where a team stood at the end of one piece of the recorded time. */
struct milestone {
    uint32_t team, piece, cell;
    double recorded_ns;
};

struct request {
    uint32_t counter; /* of its END */
    uint32_t begin_cell, end_cell, piece;
};

/* What becomes shorter in a step when the waits at a stack do. */
struct shortening {
    uint32_t step, stack;
    float sleep_ns;   /* so much of its sleep */
    bool runs;        /* and its CPU time */
    float retried_ns; /* it had waited this long for its lock already, in naps that timed out */
};

struct sum {
    double total, count;
};

struct scene {
    struct slice slice; /* without its pauses */
    struct script script;
    struct capacity capacity;
    struct step_facts *facts;
    struct strand_facts *strands;
    int32_t *queued, *running; /* until wakes_measure(): by event, the change in the number of each */
    double misplaced_ns;       /* threads were kept waiting while a CPU had none of them */
    double throttled_ns;       /* the same, by a quota */

    int64_t piece_ns;
    uint32_t first_piece, piece_count;
    GArray *milestones; /* by team and piece */
    GArray *requests, *shortenings;
    double *weights; /* by team and point: its progress */
};

static inline uint32_t scene_piece(const struct scene *scene, int64_t at_ns)
{
    return scene->first_piece + (uint32_t)MIN(at_ns / scene->piece_ns, scene->piece_count - 1);
}

static inline void *pair_key(uint32_t high, uint32_t low)
{
    /* GLib hashes the low half alone. */
    return GSIZE_TO_POINTER((uint64_t)high << 32 | (low ^ high * 2654435761U));
}

/* Frees the array, and returns its rows without the room to grow. */
static inline void *array_trimmed(GArray *array)
{
    size_t size = (size_t)array->len * g_array_get_element_size(array);
    return g_realloc(g_array_free(array, false), size);
}

/* What the scenes of a recording share. */
struct cast {
    const struct recording *recording;
    struct kinds kinds;
    struct shares shares;
    uint32_t *strand_of; /* by thread, while a scene is built: its strand there, plus 1 */
    double *progress;    /* by kind and counter, for each nanosecond of CPU time, where it was probed */
};

/* Drop the reference to its events. */
struct slice gaps_close(const struct slice *slice, bool whole);

/* By thread, whether it works for a GPU. NULL if the recording has no GPU. Free it. */
bool *syncs_find_servants(const struct recording *recording);
/* Replaces the slice's events, so that each wait for a GPU is one sleep. */
void syncs_simplify(struct slice *slice, const bool *servants);

/* Set `slice` and the pieces first. */
void steps_build(struct scene *scene, struct cast *cast);
void wakes_measure(struct scene *scene, struct cast *cast);
void teams_find(struct scene *scene, const struct cast *cast);
void tasks_cut(struct scene *scene);

void capacity_measure(struct scene *scene, unsigned cpus);
/* Free its `running`. */
struct capacity capacity_asked(const struct capacity *recorded, int more_cpus, bool unthrottled);
