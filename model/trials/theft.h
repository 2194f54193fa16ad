/* Tells a trial from which the hypervisor stole more CPU time than is usual on this host. Such bursts are
 * most of a virtual machine's noise. A steady theft is part of the machine, and counts. Pure. */
#pragma once

#include "base/base.h"
#include "model/trials/tunables.h"

struct theft {
    double shares[THEFT_MEMORY]; /* of the latest trials */
    size_t trials, unusual;
};

bool theft_is_unusual(struct theft *theft, uint64_t stolen_ns, uint64_t cpu_ns, int64_t real_ns);
