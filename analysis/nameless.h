/* What the sampled stacks tell of a function that has no name. */
#pragma once

#include "profile/profile.h"

struct neighbours {
    const char *caller; /* the nearest named function above it, in most of its samples; or NULL */
    const char *callee; /* the one below it that has over half of its samples; or NULL */
};

/* Whether its name was made up from its address, as in "nginx+0x968a0". */
bool nameless_is(const struct profile_location *location);

/* Both are NULL for a location that has a name. */
struct neighbours nameless_neighbours(const struct profile *profile, const struct profile_location *location);
