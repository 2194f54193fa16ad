/* What has surely become worse between two profiles. However many figures are compared, the chance that
 * noise alone brings up any is that of one figure's interval. */
#pragma once

#include "analysis/comparison.h"

struct regression {
    const struct comparison *comparison;
    enum figure figure;
    double percent; /* it takes at least so much longer */
};

/* struct regression: the worst figure of each point that is worse by over `percent`. Free it. */
GArray *regressions_find(const struct comparisons *comparisons, double percent);
