/* A scene while its steps are being made, by steps.c for threads and by devices.c for GPUs. */
#pragma once

#include "model/graph/scene.h"

#include <math.h>

enum life {
    LIFE_UNSEEN,
    LIFE_RUNNING,
    LIFE_PREEMPTED,
    LIFE_ASLEEP,
    LIFE_OVER,
};

/* One thread, as far as it has been read. */
struct actor {
    uint32_t strand, last_step;
    enum life life;
    int64_t since_ns;
    uint32_t since_event;

    /* The step that is open. */
    double cpu_ns, recorder_ns;
    uint32_t from, piece;
    GArray *stacks; /* of its samples */

    uint32_t sleep_place, sleep_stack;
    uint32_t met_by;                /* at a barrier: the step in which its waker would wait for it, or 0 */
    uint32_t wake_event, wake_step; /* the last since it last got a CPU; the step is NO_STEP for an alarm */
    uint32_t timeouts;              /* the first of its latest naps that timed out and did nothing */
    uint32_t timeout_place, woken_place;

    uint32_t delivery; /* the send that is under way */
    double gap_ns;     /* its CPU time since it last used a socket, at `gap_place` */
    uint32_t gap_place;
    bool gap_slept;

    uint32_t begun[RECORDING_MAX_COUNTERS], after_end[RECORDING_MAX_COUNTERS];

    /* Of a GPU, whose `since_ns` is when its last known work ended. */
    GQueue launches; /* the steps that launched what is pending */
    bool filled;     /* its queue was full at that time */
};

struct builder {
    struct scene *scene;
    struct cast *cast;
    const struct event *events;
    uint32_t at; /* the event being read */
    int64_t now_ns;
    GArray *steps, *facts, *strands, *strand_facts;
    GPtrArray *actors;  /* by strand */
    GHashTable *unread; /* by socket, the first delivery since the last receipt */
    GHashTable *gaps;   /* struct sum[2] by two places: the CPU time between them, without and with a sleep */
    GQueue open[RECORDING_MAX_COUNTERS]; /* the BEGIN steps of requests, oldest first */
};

static inline struct step *step_at(const struct builder *builder, uint32_t index)
{
    return &g_array_index(builder->steps, struct step, index);
}

static inline struct step_facts *facts_at(const struct builder *builder, uint32_t index)
{
    return &g_array_index(builder->facts, struct step_facts, index);
}

static inline struct strand_facts *strand_of(const struct builder *builder, const struct actor *actor)
{
    return &g_array_index(builder->strand_facts, struct strand_facts, actor->strand);
}

static inline double clean_cpu_ns(const struct actor *actor)
{
    return fmax(actor->cpu_ns - actor->recorder_ns, 0);
}

void actor_free(void *actor);
struct actor *actor_of(struct builder *builder, uint32_t thread);

/* Ends the open step at a place, and returns it. */
uint32_t actor_cut(struct builder *builder, struct actor *actor, uint32_t place, enum step_action action);
