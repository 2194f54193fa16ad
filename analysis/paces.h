/* How fast the target really went while it was recorded. */
#pragma once

#include "analysis/forecaster.h"

/* The time for one unit of progress or one request, or for the whole of an uncounted job; or NAN. */
double paces_cost_ns(const struct forecaster *forecaster, const struct profile_point *point);

/* The same in pieces, as struct estimate_trial, so that their scatter gives an interval. */
GArray *paces_list(const struct forecaster *forecaster, const struct profile_point *point);

/* How far all pieces may be off together, as a part of their rate, since counting slowed the target. */
double paces_doubt(const struct forecaster *forecaster, const struct profile_point *point);

/* The CPU time of the target for one unit of a throughput; or NAN. */
double paces_cpu_ns(const struct forecaster *forecaster, const struct profile_point *point);
