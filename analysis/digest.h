/* The few figures that a watch keeps of a round, for its metrics. They are shares of 1, at a speedup of 50%.
 *
 *   {"build", "parts", "fidelity", "cpus", "slowdown", "own", "elapsed_ns", "warnings": [code],
 *    "points": [{"name", "open_load", "rows": [{"location", "gain", "low", "high", "cpu_saved"}]}],
 *    "service": {"per_second", "capacity", "low", "high", "limit",
 *                "endpoints": [{"name", "per_second", "mean", "p50", "p99", "rows"}]}}
 *
 * Only a target that answers requests has "service". Its latencies are in seconds, and are not among
 * "points". "parts" is a text with two hashes in hex for each part of the build: of its name, and of its id.
 */
#pragma once

#include "profile/profile.h"

#define DIGEST_ROWS_PER_POINT 10
#define DIGEST_ROWS 30      /* of all points */
#define DIGEST_ENDPOINTS 10 /* those that cost users most time */
#define DIGEST_ROWS_PER_ENDPOINT 3
#define DIGEST_WARNINGS 4 /* the most important */
#define DIGEST_PARTS 1000
#define DIGEST_HASH_DIGITS 8
#define DIGEST_NAME_BYTES 200

/* Of a profile of one run. It starts no thread. Fails if there is nothing to forecast. */
int digest_make(struct profile *profile, json_t **digest, struct error *error);
