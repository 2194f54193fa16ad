/* Collects the sampler's stacks. During a trial that is all; naming them waits for the pause after it. */
#pragma once

#include "daemon/worker/location/releases.h"
#include "daemon/worker/location/tally.h"

#define STACK_MAX_FRAMES 2048

struct stack {
    char thread[COMM_SIZE];
    uint64_t depth;
    struct site *frames[]; /* innermost first; none if the sample fell in one of our probes */
};

/* Whether the thread was waiting by spinning. Valid after sites_describe(). */
bool stack_spins(const struct stack *stack);

struct samples {
    struct session *session;
    struct sites sites;
    struct releases releases;
    uint64_t former_period_ns; /* that of the fresh ones, while the sampler has another; else 0 */
    GHashTable *fresh;         /* counts by GBytes of a struct stack; the owner may empty it */
};

void samples_init(struct samples *samples, struct session *session);
void samples_clear(struct samples *samples);

/* Counts it, unless it tells of a sleep. Returns its struct stack, or NULL if its thread is left out. */
GBytes *samples_add(struct samples *samples, const struct sample_record *record);

static inline uint64_t samples_period_ns(const struct samples *samples)
{
    return samples->former_period_ns ?: samples->session->tracer->control->period_ns;
}
