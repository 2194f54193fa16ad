/* What the times of a source's inputs say about how they would come to a faster program. Each test measures a
 * figure that is 0 if they keep their times, and 1 if they keep their distance from what the program did. */
#pragma once

#include "model/graph/stages.h"

/* From one input to the next of the same thread or client. */
struct cycle {
    double busy_ns; /* until the program was done with the first */
    double idle_ns;
};

typedef TABLE(struct cycle) cycles;

struct evidence {
    double figure, error; /* its standard error, which is infinite without cases enough */
};

/* A figure fits whichever of the two it may be nearer to. */
static inline bool evidence_fits_open(struct evidence evidence)
{
    return !(evidence.figure - 2 * evidence.error > 0.5);
}

static inline bool evidence_fits_closed(struct evidence evidence)
{
    return !(evidence.figure + 2 * evidence.error < 0.5);
}

/* Clients that are a queue themselves give a figure in between, and gain a part of what closed ones do. */
static inline bool evidence_shows_open(struct evidence evidence)
{
    return !evidence_fits_closed(evidence) && evidence.figure < 0.25;
}

/* The probability that the figure is 1, not 0. */
double evidence_belief(struct evidence evidence);

/* Whether a cycle in which the program took longer is longer. On a schedule it is not. */
struct evidence evidence_of_lengths(const cycles *all);

/* Their median distance from the median. It replaces them. */
double spread_of(doubles *values);

/* Adds a source that takes either timing, and lets a question believe in the fast one so far. `weight` is the
 * time that the work slept for it. */
uint32_t source_add(struct graph *graph, struct source source, struct belief belief, double weight);
