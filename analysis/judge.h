/* What is read off a result's curve: its verdict, where it levels off, and its place among forecasts. */
#pragma once

#include "analysis/analysis.h"

enum verdict judge_verdict(const struct result *result);
unsigned judge_levels_off_at(const struct result *result);

struct standing {
    struct estimate worth; /* the gain; under an open load, the CPU time saved */
    double samples;
    bool by_trials;
};

/* Negative if `a` is the better. */
int judge_order(const struct standing *a, const struct standing *b);
