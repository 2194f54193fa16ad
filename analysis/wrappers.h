/* Trees that nobody would act on: those that are nearly all of their program, as main's is, and those that
 * add little to one tree or location within them. */
#pragma once

#include "analysis/forecaster.h"

/* Sets `wraps` in each. */
void wrappers_mark(const struct forecaster *forecaster, const GPtrArray *trees);
