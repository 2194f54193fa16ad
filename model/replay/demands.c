#include "model/replay/demands.h"

#include <math.h>

#define LEAST_REQUESTS 30 /* of an endpoint in a piece; the median of fewer drifts by chance */

static double cpu_ns(const struct traffic *traffic, const struct arrival *arrival)
{
    double sum_ns = 0;
    for (uint32_t i = arrival->first_leg; i < arrival->first_leg + arrival->leg_count; i++)
        sum_ns += traffic->legs.rows[i].run_ns;
    return sum_ns;
}

double demands_chance(const struct traffic *traffic)
{
    double sum_ns = 0, squares = 0;
    table_foreach(arrival, &traffic->arrivals) {
        double own_ns = cpu_ns(traffic, arrival);
        sum_ns += own_ns;
        squares += own_ns * own_ns;
    }
    return 2 * sqrt(fmax(squares / (sum_ns * sum_ns + 1) - 1.0 / traffic->arrivals.count, 0));
}

struct drift demands_drift(const struct traffic *traffic)
{
    enum {
        ALL = TRAFFIC_PIECES,
        LISTS
    };
    auto_free doubles *lists = zeroed(doubles, (size_t)traffic->endpoints.count * LISTS);
    for (size_t i = 0; i < traffic->arrivals.count; i++) {
        const struct arrival *arrival = &traffic->arrivals.rows[i];
        doubles *own = lists + (size_t)traffic->orders.rows[arrival->first_order].endpoint * LISTS;
        table_add(&own[i * TRAFFIC_PIECES / traffic->arrivals.count], cpu_ns(traffic, arrival));
        table_add(&own[ALL], cpu_ns(traffic, arrival));
    }
    double took_ns[ALL] = {0}, usual_ns[ALL] = {0};
    for (doubles *own = lists; own < lists + (size_t)traffic->endpoints.count * LISTS; own += LISTS) {
        double median_ns = median_of(&own[ALL]);
        for (int i = 0; i < ALL; i++) {
            took_ns[i] += own[i].count * (own[i].count < LEAST_REQUESTS ? median_ns : median_of(&own[i]));
            usual_ns[i] += own[i].count * median_ns;
            free(own[i].rows);
        }
        free(own[ALL].rows);
    }
    struct drift drift = {1, 1};
    for (int i = 0; i < ALL; i++)
        drift = (struct drift){fmin(drift.least, (took_ns[i] + 1) / (usual_ns[i] + 1)),
                               fmax(drift.most, (took_ns[i] + 1) / (usual_ns[i] + 1))};
    return drift;
}
