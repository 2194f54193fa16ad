/* Who ended each wait, and what a lock's holder did while others waited. */
#pragma once

#include "analysis/forecaster.h"

/* A table of doubles by pointer. */
GHashTable *sums_new(void);
void sums_add(GHashTable *sums, const void *key, double amount);
double sums_get(GHashTable *sums, const void *key);

struct portion {
    const void *key;
    double percent;
};

/* The largest first; struct portion. */
GArray *sums_shares(GHashTable *sums);

/* Of one path. Each is NULL, or a table of sums. */
struct handover {
    GHashTable *wakers;  /* the time waited, by the name of the outside process that ended it */
    GHashTable *holders; /* for a lock: by struct profile_path, how long the holder ran or slept there */
};

/* Fills one for each of the recording's paths. `lock_of` has a number for each path: the same for those of
 * one lock, and 0 for those of none. A sample stands for `sample_ns` of running. */
void handovers_find(const struct replayable *run, const uint32_t *lock_of, double sample_ns,
                    struct handover *handovers);
void handover_clear(struct handover *handover);
