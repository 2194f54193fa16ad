/* How much of each step's time a change to some stacks saves. */
#pragma once

#include "model/replay/script.h"

#include <math.h>

/* A stack that takes less time: `saved` is from 0 to 1. */
struct faster_stack {
    uint32_t stack;
    float saved;
};

/* What a change saves in all, and how well the samples know that. */
struct saving {
    double ns, error_ns;
};

static inline struct saving saving_sum(struct saving a, struct saving b)
{
    return (struct saving){a.ns + b.ns, sqrt(a.error_ns * a.error_ns + b.error_ns * b.error_ns)};
}

/* Of the parts that some samples save. */
struct moments {
    double sum, squares;
};

static inline void moments_add(struct moments *moments, double saved)
{
    *moments = (struct moments){moments->sum + saved, moments->squares + saved * saved};
}

/* In so much time, with so many samples in all. */
struct saving moments_saving(struct moments moments, double samples, double sampled_ns);

/* Fills in, for each sort, the part of its time that is saved. No stack may be named twice. */
struct saving shares_saved(const struct script *script, const struct faster_stack *stacks, size_t count,
                           float *saved);

/* Spreads what one sort saves over those that share its queue. */
void shares_spread(const struct script *script, float *saved);
