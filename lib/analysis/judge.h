/* What is read off a result's trials and curve: its phase, its verdict and where it levels off. */
#pragma once

#include "lib/analysis/analysis.h"

/* The target's samples in a nanosecond, over all trials. */
double judge_sample_rate(const struct profile *profile);

/* The part of the run that these trials of one location stand for, from 0 to 1. */
double judge_phase_scale(struct trial_span span, double sample_share, double sample_rate);

enum verdict judge_verdict(const struct result *result);
unsigned judge_levels_off_at(const struct result *result);
