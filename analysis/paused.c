#include "analysis/paused.h"

#include "base/json.h"
#include "model/trials/pauses.h"

#include <math.h>

/* The trials that count tell what a second of delay costs, and the record how much delay there was. */
static void correct_cost(const struct profile *profile, unsigned run, unsigned point, double paused_ns,
                         double paused_delay_ns)
{
    struct pause_totals totals = {0};
    double delay_ns = 0;
    for (size_t i = 0; i < profile->trials->len; i++) {
        const struct measurement *trial = &g_array_index(profile->trials, struct measurement, i);
        if (trial->run != run || trial->point != point)
            continue;
        pause_totals_add(&totals, trial);
        delay_ns += trial->speedup ? trial->delay_ns : 0;
    }
    json_t *cost = ((struct profile_run *)profile->runs->pdata[run])->cost;
    double lost_ns =
        totals.sped_up.real_ns - totals.sped_up.count * totals.baseline.real_ns / totals.baseline.count;
    double running_ns = json_member_number(cost, "elapsed_ns") - paused_ns;
    double lost = CLAMP(lost_ns / delay_ns, 0, 1) * (json_member_number(cost, "held_ns") - paused_delay_ns) /
                  running_ns;
    double probing_pct = json_member_number(cost, "probing_pct");
    if (lost >= 0 && lost <= 1 && json_object_get(cost, "slowdown_pct"))
        json_object_set_new(cost, "slowdown_pct", json_real(probing_pct + (100 - probing_pct) * lost));
}

void paused_leave_out(struct profile *profile)
{
    g_autoptr(GArray) paused = pauses_remove(profile->trials);
    g_autofree size_t *voided = g_new0(size_t, profile->runs->len);
    const struct measurement *all = (const struct measurement *)paused->data;
    for (size_t first = 0, end; first < paused->len; first = end) {
        unsigned run_index = all[first].run, point_index = all[first].point;
        struct profile_run *run = profile->runs->pdata[run_index];
        const struct profile_point *point = profile->points.rows->pdata[point_index];
        double paused_ns = 0, delay_ns = 0;
        for (end = first; end < paused->len && all[end].run == run_index && all[end].point == point_index;
             end++) {
            paused_ns += all[end].real_ns;
            delay_ns += all[end].speedup ? all[end].delay_ns : 0;
        }
        size_t trials = end - first;
        profile_warn(
            profile, "paused",
            "Left out %zu %s of %s in which %s all but stood still. The target was stopped or frozen, its "
            "load fell away, or it did rare work; the gains hold for the rest of the time. If that is part "
            "of "
            "its work, profile for longer, so that it recurs and counts.",
            trials, trials == 1 ? "trial" : "trials", run->source, point->label);
        if (run->cost && !voided[run_index])
            correct_cost(profile, run_index, point_index, paused_ns, delay_ns);
        /* Each progress point sees the same pauses again. */
        for (; voided[run_index] < trials && run->trials; voided[run_index]++, run->trials--)
            profile_add_void(profile, "paused");
    }
}
