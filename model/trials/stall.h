/* The brake's own side: how long it holds its CPU. */
#pragma once

#include "causald/maps.h"

#define FRESH(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)

struct stall {
    struct cpu_state *cpu;
    const struct control *control;
    const __s64 *global_paid;
    __s64 even_ns; /* when the stalls so far will have been made up for */
};

SHARED bool stall_debt_remains(const struct stall *stall, __s64 now_ns)
{
    union trial_word trial = {.word = FRESH(stall->control->trial)};
    return FRESH(stall->cpu->debtor_tid) && trial.braking && now_ns < FRESH(stall->control->lease_ns) &&
           now_ns - FRESH(*stall->global_paid) < FRESH(stall->cpu->debtor_clock);
}

/* Whether to stop the CPU's sampling clock meanwhile. Otherwise samples would cause stalls that shift where
 * the next samples fall, and could lock onto the target's rounds. */
SHARED bool stall_pauses_sampling(const struct stall *stall)
{
    return stall_debt_remains(stall, FRESH(stall->cpu->stall_since_ns) + BRAKE_PAUSES_SAMPLING_NS);
}

SHARED bool stall_goes_on(const struct stall *stall, __s64 start_ns, __s64 now_ns)
{
    return now_ns - start_ns < BRAKE_MAX_STALL_NS && start_ns >= stall->cpu->capped_until_ns &&
           stall_debt_remains(stall, now_ns);
}

/* Caps the share of the CPU that is held. The brake's coming counts too, or many tiny stalls could fill it.
 */
SHARED void stall_ends(struct stall *stall, __s64 start_ns, __s64 end_ns)
{
    start_ns = min_s64(start_ns, FRESH(stall->cpu->stall_since_ns));
    stall->even_ns = max_s64(stall->even_ns, start_ns) + (end_ns - start_ns) * 100 / STALL_CAP_PCT;
    stall->cpu->capped_until_ns = stall->even_ns - STALL_CAP_BURST_NS;
}
