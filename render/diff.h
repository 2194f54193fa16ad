/* The formats of `causalctl diff`. */
#pragma once

#include "analysis/regressions.h"

#include <stdio.h>

struct diff {
    const struct analysis *before, *after;
    const struct comparisons *comparisons;
    const GArray *worse; /* struct regression */
    bool all;
    bool named; /* the user has said what was changed */
};

/* Sentences for every format. Free them. The first is NULL unless the load of that point may differ. */
char *diff_load(const struct diff *diff, const struct comparison *comparison);
char *diff_regression(const struct diff *diff, const struct regression *regression);

void diff_text(const struct diff *diff, FILE *out);
void diff_json(const struct diff *diff, FILE *out);
