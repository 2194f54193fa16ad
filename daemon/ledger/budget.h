/* Which families of calls are too hot to probe. */
#pragma once

#include "daemon/ledger/calls.h"

#include <stdint.h>

/* A probe in a virtual machine, where a trap is dearest. */
#define PROBE_COST_NS 1000

/* `hits` counts each row's probes, entry and return, while the target used `cpu_ns`. Returns a bit for
 * each family to drop, so that the rest cost no more than their budget. */
unsigned budget_families_to_drop(const uint64_t hits[CALLS_MAX], int64_t cpu_ns);
