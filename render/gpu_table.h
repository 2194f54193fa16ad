/* GPU samples added up by kernel, by source line or by instruction. */
#pragma once

#include "profile/profile.h"

enum gpu_grouping {
    GPU_BY_KERNEL,
    GPU_BY_LINE,
    GPU_BY_INSTRUCTION,
};

struct gpu_row {
    struct profile_gpu_sample sample; /* what is finer than the grouping is NULL or 0 */
    double share;                     /* of all GPU samples, in percent */
};

/* Of struct gpu_row, hottest first. */
GPtrArray *gpu_table(const struct profile *profile, enum gpu_grouping grouping);
