/* Sorts threads into kinds that do the same work, so that they can share their samples. A name does not
 * tell: the threads of one program often all have the same. */
#pragma once

#include "profile/recording.h"

struct kinds {
    uint32_t *of_thread;
    uint32_t count;
};

struct kinds kinds_find(const struct recording *recording);
