/* The formats of `causalctl diff`. */
#pragma once

#include "analysis/comparison.h"

#include <stdio.h>

struct diff {
    const struct profile *before, *after;
    const GPtrArray *comparisons;
    bool all;
};

/* `data` is a struct diff. */
int diff_text(void *data, FILE *out, struct error *error);
int diff_json(void *data, FILE *out, struct error *error);
