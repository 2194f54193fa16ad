/* What threads wait for, what it means to make a wait shorter, and which naps are arrivals. */
#pragma once

#include "model/graph/scene.h"
#include "model/replay/forecast.h"

/* A place at which threads of one kind fall asleep. */
struct spot {
    uint32_t stack; /* the latest that is known */
    double sleeps;
};

struct spots {
    struct spot *all;
    uint32_t *of_sort; /* where its steps end */
    uint32_t count;
};

/* Both after teams_find() and before tasks_cut(), in this order. Free the facts, which are by stack. */
struct wait_facts *waits_find(GArray *scenes, const struct cast *cast, const struct spots *spots);
bool arrivals_find(GArray *scenes, const struct cast *cast, const struct spots *spots,
                   struct wait_facts *waits);

/* Gives each sleep without a stack that of its spot. Free both arrays. */
struct spots spots_find(GArray *scenes, const struct cast *cast);

/* By step, given by stack the part of its waits that is saved. NULL if no step changes. Free it. */
struct step_change *waits_shorten(const struct scene *scene, const float *saved);

static inline enum wait_call wait_call_at(const struct recording *recording, uint32_t stack)
{
    return stack && stack < recording->calls->len ? g_array_index(recording->calls, uint8_t, stack)
                                                  : WAIT_UNKNOWN;
}

static inline bool wait_call_takes_work(enum wait_call call)
{
    return call == WAIT_POLL || call == WAIT_ACCEPTED || call == WAIT_THREAD || call == WAIT_BARRIER;
}
