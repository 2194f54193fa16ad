#include "model/replay/shares.h"

#include <math.h>

struct moments {
    double sum, squares;
};

struct saving shares_saved(const struct script *script, const struct faster_stack *stacks, size_t count,
                           float *saved)
{
    auto_free struct moments *moments = zeroed(struct moments, script->bins.count);
    for (size_t i = 0; i < count; i++) {
        const struct stack_facts *stack = &script->stacks.rows[stacks[i].stack];
        for (uint32_t j = stack->first_sample; j < stack[1].first_sample; j++) {
            struct moments *bin = &moments[script->samples.rows[j]];
            bin->sum += stacks[i].saved;
            bin->squares += stacks[i].saved * stacks[i].saved;
        }
    }
    double total_ns = 0, variance = 0;
    for (uint32_t i = 0; i < script->bins.count; i++) {
        const struct bin *bin = &script->bins.rows[i];
        if (!moments[i].sum)
            continue;
        double mean = moments[i].sum /= bin->samples;
        total_ns += mean * bin->sampled_ns;
        /* One more sample, which missed, is counted too: a few that all hit are no certainty. */
        double n = bin->samples + 1, lower = mean * bin->samples / n;
        variance +=
            bin->sampled_ns * bin->sampled_ns * (moments[i].squares / n - lower * lower) / bin->samples;
    }
    table_foreach(sort, &script->sorts)
        *saved++ =
            sort->run_ns > 0 ? (float)fmin(moments[sort->bin].sum * sort->sampled_ns / sort->run_ns, 1) : 0;
    return (struct saving){total_ns, sqrt(fmax(variance, 0))};
}

struct queue_time {
    double run_ns, saved_ns;
};

void shares_spread(const struct script *script, float *saved)
{
    const struct sort *sorts = script->sorts.rows;
    auto_free struct queue_time *times = zeroed(struct queue_time, script->queues.count);
    for (uint32_t i = 0; i < script->sorts.count; i++) {
        times[sorts[i].queue].run_ns += fmax(sorts[i].run_ns, 0);
        times[sorts[i].queue].saved_ns += saved[i] * sorts[i].run_ns;
    }
    for (uint32_t i = 0; i < script->sorts.count; i++) {
        const struct queue_time *time = &times[sorts[i].queue];
        if (sorts[i].queue && time->run_ns > 0)
            saved[i] += script->queues.rows[sorts[i].queue].shared *
                        (float)(time->saved_ns / time->run_ns - saved[i]);
    }
}
