#include "model/graph/evidence.h"

/* The standard error of the difference between the medians of two halves, for each unit of spread and a
 * square root of the cases: 1.48 makes a spread a standard deviation, and a median errs 1.25 times as much as
 * a mean. */
#define HALVES_ERROR (1.48 * 1.25 * 2)

double evidence_belief(struct evidence evidence)
{
    return 1 / (1 + exp((0.5 - evidence.figure) / fmax(evidence.error * evidence.error, 1e-9)));
}

double spread_of(doubles *values)
{
    double median = median_of(values);
    table_foreach(value, values)
        *value = fabs(*value - median);
    return median_of(values);
}

/* Medians, since one stall of the host, in which a schedule fell behind, would decide a mean. */
struct evidence evidence_of_lengths(const cycles *all)
{
    enum {
        SHORT,
        LONG,
        ALL
    };
    doubles busy[3] = {0}, idle[3] = {0}, whole[3] = {0};
    table_foreach(cycle, all)
        table_add(&busy[ALL], cycle->busy_ns);
    double middle_ns = median_of(&busy[ALL]);
    table_foreach(cycle, all) {
        int half = cycle->busy_ns > middle_ns ? LONG : SHORT;
        table_add(&busy[half], cycle->busy_ns);
        table_add(&idle[half], cycle->idle_ns);
        table_add(&whole[half], cycle->busy_ns + cycle->idle_ns);
        table_add(&idle[ALL], cycle->idle_ns);
        table_add(&whole[ALL], cycle->busy_ns + cycle->idle_ns);
    }
    double longer_ns = median_of(&busy[LONG]) - median_of(&busy[SHORT]);
    double idle_spread = spread_of(&idle[ALL]), whole_spread = spread_of(&whole[ALL]);
    /* Whichever of the two varies less tells it more sharply. */
    double figure = idle_spread < whole_spread
                        ? 1 + (median_of(&idle[LONG]) - median_of(&idle[SHORT])) / longer_ns
                        : (median_of(&whole[LONG]) - median_of(&whole[SHORT])) / longer_ns;
    struct evidence evidence = {figure, HALVES_ERROR * fmin(idle_spread, whole_spread) / sqrt(all->count) /
                                            longer_ns};
    if (all->count < MIN_CASES || !(longer_ns > 0))
        evidence = (struct evidence){0.5, INFINITY};
    for (int i = SHORT; i <= ALL; i++) {
        free(busy[i].rows);
        free(idle[i].rows);
        free(whole[i].rows);
    }
    return evidence;
}

uint32_t source_add(struct graph *graph, struct source source, struct belief belief, double weight)
{
    if (source.timings[READING_SLOW] != source.timings[READING_FAST]) {
        float part = (float)((weight + 1) / (graph->doubtful_ns += weight + 1));
        struct belief *mean = &graph->script.stacks.rows[0].belief;
        *mean = (struct belief){mean->low + part * (belief.low - mean->low),
                                mean->likely + part * (belief.likely - mean->likely),
                                mean->high + part * (belief.high - mean->high)};
    }
    uint32_t index = table_grow(&graph->script.sources);
    graph->script.sources.rows[index] = source;
    return index;
}
