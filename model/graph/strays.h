/* A sample from between the slices is in no step. It goes where those in slices went that had the same stack,
 * or failing that the same function, or the same kind of thread. */
#pragma once

#include "model/graph/graph.h"

struct placed_sample {
    uint32_t kind, function, stack, sort;
};

typedef TABLE(struct placed_sample) placed_samples;

/* Adds one of the graph's samples. A stray has NO_SORT. */
void samples_list(placed_samples *samples, const struct graph *graph, uint32_t index, uint32_t sort);

/* Reorders them. Some strays may remain. */
void samples_place_strays(placed_samples *array);
