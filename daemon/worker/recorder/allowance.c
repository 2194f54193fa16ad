#include "daemon/worker/recorder/allowance.h"

#include <glib.h>
#include <math.h>

#define JITTER 0.4
#define LEAST_EARNED 0.4 /* of a cycle, for a slice to open on the grid */
#define LEAST_CYCLES 3
#define DIRE_FACTOR                                                                                          \
    10 /* only slices that are so much too short get the longest cycle, whose bursts are long */
#define MOST_DOUBLINGS 2 /* after one slice, which may have met a stall */

static double events_per_ns(const struct allowance *allowance)
{
    return (allowance->at_ns - allowance->start_ns < RECORDER_BRISK_NS ? RECORDER_BRISK_EVENTS
                                                                       : RECORDER_LATER_EVENTS) /
           1e9;
}

void allowance_init(struct allowance *allowance, double share, int64_t now_ns)
{
    *allowance = (struct allowance){share, now_ns, now_ns, 0, share * SLICE_CYCLE_NS, 0};
    allowance->events = events_per_ns(allowance) * SLICE_CYCLE_NS;
}

int64_t allowance_spend(struct allowance *allowance, int64_t now_ns, double cost_ns, double events)
{
    double passed_ns = (double)(now_ns - allowance->at_ns), rate = events_per_ns(allowance);
    double net_ns = cost_ns - allowance->share * passed_ns, net_events = events - rate * passed_ns;
    double savings_ns = fmax(SLICE_SAVINGS_NS, 2 * (double)allowance->cycle_ns);
    allowance->at_ns = now_ns;
    allowance->cost_ns = fmin(allowance->cost_ns - net_ns, allowance->share * savings_ns);
    allowance->events = fmin(allowance->events - net_events, rate * savings_ns);
    if (allowance->cost_ns <= 0 || allowance->events <= 0)
        return 0;
    double lasts = fmin(net_ns > 0 ? allowance->cost_ns / net_ns : INFINITY,
                        net_events > 0 ? allowance->events / net_events : INFINITY);
    return lasts * passed_ns < (double)INT64_MAX ? (int64_t)(lasts * passed_ns) : INT64_MAX;
}

int64_t allowance_wait_ns(const struct allowance *allowance)
{
    double earned_ns =
        fmin(allowance->cost_ns / allowance->share, allowance->events / events_per_ns(allowance));
    return (int64_t)fmax(
        (allowance->cycle_ns ? LEAST_EARNED * (double)allowance->cycle_ns : SLICE_CYCLE_NS) - earned_ns, 0);
}

/* Cycles double, so that the points of a coarse grid are among those of a finer one. */
void allowance_stretch(struct allowance *allowance, double factor, int64_t duration_ns)
{
    int64_t cycle_ns = allowance->cycle_ns ?: SLICE_CYCLE_NS;
    double wanted_ns = factor * (double)cycle_ns;
    if (wanted_ns < (double)cycle_ns / 4)
        cycle_ns = MAX(cycle_ns / 2, SLICE_CYCLE_NS);
    int64_t longest_ns =
        MIN(SLICE_LONGEST_CYCLE_NS / (factor < DIRE_FACTOR ? 2 : 1), duration_ns / LEAST_CYCLES);
    for (int i = 0; i < MOST_DOUBLINGS && (double)cycle_ns < wanted_ns && 2 * cycle_ns <= longest_ns; i++)
        cycle_ns *= 2;
    allowance->cycle_ns = cycle_ns;
}

/* Slices at a fixed interval could keep step with the load. */
int64_t allowance_rest_ns(const struct allowance *allowance, int64_t wall_ns, double chance)
{
    int64_t wait_ns = allowance_wait_ns(allowance);
    if (!allowance->cycle_ns || !wait_ns)
        return (int64_t)((double)wait_ns * (1 + JITTER * chance));
    for (int64_t point_ns = wall_ns - wall_ns % allowance->cycle_ns;; point_ns += allowance->cycle_ns) {
        uint64_t hash = (uint64_t)(point_ns / SLICE_CYCLE_NS) * 0x9e3779b97f4a7c15;
        hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15;
        int64_t rest_ns = point_ns + (int64_t)(JITTER * SLICE_CYCLE_NS * ldexp((double)hash, -64)) - wall_ns;
        if (rest_ns >= wait_ns)
            return rest_ns;
    }
}
