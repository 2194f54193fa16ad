/* Answers small changes to a long recording without a replay of their own. The sorts of steps fall into a few
 * families, and one replay for each tells what a nanosecond saved in it brings. */
#pragma once

#include "model/replay/outcome.h"

struct slopes;

/* The stage and its baseline outcome must outlive it. */
struct slopes *slopes_new(const struct stage *stage, const double *baseline);
void slopes_free(struct slopes *slopes);

/* NULL if the change is larger than those that were replayed. Free it. */
double *slopes_outcome(const struct slopes *slopes, const float *saved);
