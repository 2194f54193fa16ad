/* The formats of `causalctl diff`. */
#pragma once

#include "analysis/comparison.h"

#include <stdio.h>

struct diff {
    const struct profile *before, *after;
    const GPtrArray *comparisons;
    bool all;
};

void diff_text(const struct diff *diff, FILE *out);
void diff_json(const struct diff *diff, FILE *out);
