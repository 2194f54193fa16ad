/* A stretch of a timeline that is short enough to read, around a typical run or wait of one location. */
#pragma once

#include "analysis/limiting.h"

#define EXCERPT_LANES 10

struct excerpt {
    const struct timeline *timeline;
    int64_t start_ns, end_ns;
    uint32_t lanes[EXCERPT_LANES]; /* rising */
    uint32_t lane_count, lanes_left_out;
};

struct excerpt excerpt_choose(const struct limiting *limiting, const struct presence *presence);
