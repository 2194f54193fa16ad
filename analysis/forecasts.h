/* The results that come from a profile's recordings. Private to analysis/. */
#pragma once

#include "analysis/analysis.h"

/* Adds forecasts to the results of the trials, finds the trees, and ranks both anew. */
void forecasts_add(struct analysis *analysis);
