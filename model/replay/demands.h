/* How sure a recording can be of the CPU time that its requests need. */
#pragma once

#include "model/replay/traffic.h"

/* How far another recording's mean could lie, as a part of it. A few slow requests more or less decide that.
 */
double demands_chance(const struct traffic *traffic);

/* What the same requests took in the fastest and in the slowest piece of the time, over what they usually
 * did. A virtual machine's speed drifts with its neighbours' load. */
struct drift {
    double least, most;
};

struct drift demands_drift(const struct traffic *traffic);
