/* How much of each step's time is in which code.
 *
 * Most steps are far shorter than the sample period. So steps are of one *sort* if threads of one kind run
 * them between the same two places, and all samples of a sort tell the shares of all its steps. */
#pragma once

#include "model/graph/kinds.h"

struct sort_key {
    uint32_t kind, from, to;
    uint32_t length; /* its order of magnitude */
};

struct sort {
    struct sort_key key;
    double run_ns;     /* of all its steps */
    double sampled_ns; /* the same with the costs of waking, as samples see it */
    uint32_t pool;     /* the sorts that it shares its samples with */
};

struct pool {
    double sampled_ns, samples;
};

struct share_sample {
    uint32_t kind, function, stack;
    uint32_t sort; /* or NO_SORT; shares_finish() makes it a pool */
};

#define NO_SORT UINT32_MAX

struct shares {
    GArray *sorts, *pools, *samples;
    GHashTable *by_key;
    uint32_t *of_stack; /* where each stack's samples begin, and one more entry */
};

/* A stack that takes less time: `saved` is from 0 to 1. */
struct faster_stack {
    uint32_t stack;
    float saved;
};

/* What a change saves in all, and how well the samples know that. */
struct saving {
    double ns, error_ns;
};

void shares_init(struct shares *shares);
void shares_clear(struct shares *shares);

/* The sort for a step that took `length_ns` and was sampled so often. */
uint32_t shares_sort(struct shares *shares, struct sort_key key, double length_ns, unsigned samples);

/* Once all steps and samples are in. */
void shares_finish(struct shares *shares, unsigned stack_count);

/* Fills in, for each sort, the part of its time that is saved. No stack may be named twice. */
struct saving shares_saved(const struct shares *shares, const struct faster_stack *stacks, size_t count,
                           float *saved);
