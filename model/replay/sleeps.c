#include "model/replay/sleeps.h"

#include <math.h>

static void shorten(const struct script_slice *slice, const float *saved, struct step_change *changes)
{
    table_foreach(part, &slice->shortenings) {
        if (saved[part->stack] <= 0)
            continue;
        struct step_change *change = &changes[part->step];
        if (part->runs)
            change->run_saved = saved[part->stack];
        float sleep_ns =
            slice->steps.rows[part->step].slept_ns + part->retried_ns - saved[part->stack] * part->sleep_ns;
        sleep_ns -= saved[part->stack] < 1 ? 0 : part->waking_ns;
        if (part->sleep_ns > 0 && (!change->timed || sleep_ns < change->sleep_ns))
            *change = (struct step_change){change->run_saved, fmaxf(sleep_ns, 0), true};
    }
    for (uint32_t i = 0; i < slice->steps.count; i++)
        changes[i].run_saved +=
            (1 - changes[i].run_saved) * saved[slice->lanes.rows[slice->steps.rows[i].lane].process];
}

/* How long a lane has taken so far. */
struct elapsed {
    double recorded_ns, changed_ns;
};

/* A hold gets shorter by the same part as the steps that it lasts for, which may be held in their turn. */
static void follow_holders(const struct script_slice *slice, const float *saved, struct step_change *changes)
{
    auto_free struct elapsed *lanes = zeroed(struct elapsed, slice->lanes.count);
    auto_free struct elapsed *steps = zeroed(struct elapsed, slice->steps.count);
    const struct hold *hold = slice->holds.rows, *end = hold + slice->holds.count;
    for (uint32_t i = 0; hold < end; i++) {
        const struct step *step = &slice->steps.rows[i];
        struct step_change *change = &changes[i];
        float sleep_ns = change->timed ? change->sleep_ns : step->slept_ns;
        if (hold->step == i) {
            struct elapsed from = hold->before == NO_STEP ? (struct elapsed){0} : steps[hold->before];
            struct elapsed to = steps[hold++->last];
            sleep_ns *=
                (float)((to.changed_ns - from.changed_ns + 1) / (to.recorded_ns - from.recorded_ns + 1));
            *change = (struct step_change){change->run_saved, sleep_ns, true};
        }
        double run_ns = fmax(step->run_ns, 0);
        lanes[step->lane].recorded_ns += run_ns + step->slept_ns;
        lanes[step->lane].changed_ns += run_ns * (1 - saved[step->sort]) * (1 - change->run_saved) + sleep_ns;
        steps[i] = lanes[step->lane];
    }
}

struct step_change *sleeps_changed(const struct script_slice *slice, const struct change *change)
{
    if (!change->waits && !slice->holds.count)
        return NULL;
    struct step_change *changes = zeroed(struct step_change, slice->steps.count);
    if (change->waits)
        shorten(slice, change->waits, changes);
    if (slice->holds.count)
        follow_holders(slice, change->code, changes);
    return changes;
}
