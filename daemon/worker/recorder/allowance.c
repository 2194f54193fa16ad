#include "daemon/worker/recorder/allowance.h"

#include <math.h>

static double events_per_ns(const struct allowance *allowance)
{
    return (allowance->at_ns - allowance->start_ns < RECORDER_BRISK_NS ? RECORDER_BRISK_EVENTS
                                                                       : RECORDER_LATER_EVENTS) /
           1e9;
}

void allowance_init(struct allowance *allowance, double share, int64_t now_ns)
{
    *allowance = (struct allowance){share, now_ns, now_ns, share * SLICE_CYCLE_NS, 0};
    allowance->events = events_per_ns(allowance) * SLICE_CYCLE_NS;
}

int64_t allowance_spend(struct allowance *allowance, int64_t now_ns, double cost_ns, double events)
{
    double passed_ns = (double)(now_ns - allowance->at_ns), rate = events_per_ns(allowance);
    double net_ns = cost_ns - allowance->share * passed_ns, net_events = events - rate * passed_ns;
    allowance->at_ns = now_ns;
    allowance->cost_ns = fmin(allowance->cost_ns - net_ns, allowance->share * SLICE_SAVINGS_NS);
    allowance->events = fmin(allowance->events - net_events, rate * SLICE_SAVINGS_NS);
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
    return (int64_t)fmax(SLICE_CYCLE_NS - earned_ns, 0);
}
