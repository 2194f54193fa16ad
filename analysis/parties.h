/* Who waits for whom, around one location. Threads of one kind count as one party. */
#pragma once

#include "analysis/limiting.h"

struct party {
    uint32_t thread; /* the first, or 0 for nobody that was recorded */
    unsigned count;
};

struct parties {
    struct party own;             /* it has most of the location's time */
    struct party waiter, awaited; /* one or both of them are that party */
    double share;                 /* of the waiter's time */
};

/* For a wait, whom most of it is for. For code, the longest wait that its threads have a part in. */
struct parties parties_find(const struct limiting *limiting, const struct presence *presence, bool of_wait);
