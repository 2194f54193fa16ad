#include "model/replay/shares.h"

#include <math.h>

struct saving moments_saving(struct moments moments, double samples, double sampled_ns)
{
    if (!moments.sum)
        return (struct saving){0};
    /* One more sample, which missed, is counted too: a few that all hit are no certainty. */
    double lower = moments.sum / (samples + 1),
           variance = (moments.squares / (samples + 1) - lower * lower) / samples;
    return (struct saving){sampled_ns * moments.sum / samples, sampled_ns * sqrt(fmax(variance, 0))};
}

struct saving shares_saved(const struct script *script, const struct faster_stack *stacks, size_t count,
                           float *saved)
{
    auto_free struct moments *moments = zeroed(struct moments, script->bins.count);
    for (size_t i = 0; i < count; i++) {
        const struct stack_facts *stack = &script->stacks.rows[stacks[i].stack];
        for (uint32_t j = stack->first_sample; j < stack[1].first_sample; j++)
            moments_add(&moments[script->samples.rows[j]], stacks[i].saved);
    }
    struct saving total = {0};
    for (uint32_t i = 0; i < script->bins.count; i++)
        if (moments[i].sum)
            total = saving_sum(total, moments_saving(moments[i], script->bins.rows[i].samples,
                                                     script->bins.rows[i].sampled_ns));
    table_foreach(sort, &script->sorts)
        *saved++ = sort->run_ns > 0 && moments[sort->bin].sum
                       ? (float)fmin(moments[sort->bin].sum / script->bins.rows[sort->bin].samples *
                                         sort->sampled_ns / sort->run_ns,
                                     1)
                       : 0;
    return total;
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
