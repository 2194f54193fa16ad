/* A long recording has hundreds of small locations, and a replay's own chance is larger than what each
 * changes. So a few replays measure what a nanosecond saved brings in each family of steps, and a small
 * change is the sum over the steps that it is in. */
#pragma once

#include "model/replay/outcome.h"

struct slopes;

/* The baseline must outlive it. */
struct slopes *slopes_new(const struct baseline *baseline);
void slopes_free(struct slopes *slopes);

/* As outcome_new() for a change to code alone; NULL if that is too large. Several threads may ask at once. */
double *slopes_outcome(const struct slopes *slopes, const float *saved);
