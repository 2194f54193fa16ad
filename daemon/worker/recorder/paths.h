/* Numbers the recorded stacks from 1, and tells the profile whose time each is, and what a sleep was for. */
#pragma once

#include "daemon/worker/location/locations.h"
#include "daemon/worker/recorder/turns.h"

struct paths {
    struct locations *locations;
    GHashTable *sampled, *asleep; /* by GBytes of a struct stack: its id, and those of its sleeps */
    GHashTable *kernels;          /* ids by table */
    struct turns turns;           /* learns of the sleeps at a runtime's lock */
    GQueue unwritten;
    uint32_t count;
    bool waits_in_scope; /* some sleep that was written has such code on its stack */
};

void paths_init(struct paths *paths, struct locations *locations);
void paths_clear(struct paths *paths);

/* Counts a sample for the locations too. Returns 0 if it has no stack. */
uint32_t paths_add(struct paths *paths, const struct sample_record *record);
/* The same for a task that is on no thread. The words are as in a sample. */
uint32_t paths_add_parked(struct paths *paths, pid_t pid, const uint64_t *frames, size_t depth, bool cut);

/* The path that stands for the GPU work of the location with this table, which may be TABLE_NONE. */
uint32_t paths_add_kernel(struct paths *paths, uint32_t table);

/* The next `path` record, or NULL if all have had one. Call locations_digest() first. */
json_t *paths_record(struct paths *paths);
