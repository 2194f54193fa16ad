/* Reads where the goroutines of one process are parked, and trusts nothing in its memory. Of a long list it
 * follows those that ran lately, and draws some of the others at random. */
#pragma once

#include "daemon/worker/recorder/paths.h"
#include "profile/task_state.h"

struct sighting {
    uint64_t object; /* the address of what it waits for, or 0 */
    double weight;   /* it stands for so many */
    uint32_t path;
    char state; /* enum task_state */
};

struct goroutines;

/* NULL if the process has no list of them. */
struct goroutines *goroutines_find(const struct process *process);
void goroutines_free(struct goroutines *goroutines);

/* A sample has shown that one may be at this address. */
void goroutines_follow(struct goroutines *goroutines, uint64_t address);

/* Appends a struct sighting for each that is on no thread. False if the list cannot be read. */
bool goroutines_see(struct goroutines *goroutines, pid_t pid, struct paths *paths, GArray *sightings);
