/* A goroutine or a virtual thread that waits is no thread, so the kernel sees nothing of it. At random
 * moments, this *looks* where each such task is parked, in the memory of the target. That stops nothing. */
#pragma once

#include "daemon/worker/recorder/paths.h"

struct looks {
    struct paths *paths;
    GHashTable *goroutines; /* by space: struct goroutines, or NULL if it has none */
    GQueue unwritten;       /* records */
    int64_t due_ns;
    uint64_t count, timer_count;
    int64_t timed_ns; /* when an event loop last had a task that awaited a timer, or 0 */
    uint32_t key[4];
};

void looks_init(struct looks *looks, struct paths *paths);
void looks_clear(struct looks *looks);

void looks_note_sample(struct looks *looks, const struct sample_record *record);

/* Looks if that is due. Returns when it next is. */
int64_t looks_take(struct looks *looks);

/* What a task awaits is a word from its stack, which may be no address. So this keeps only what tells objects
 * and their fields apart: the differences within a page. It is 0 in the first page. */
uint32_t looks_disguise(const struct looks *looks, pid_t pid, uint64_t object);

/* The next `parked` or `timers` record, or NULL. It names paths, whose records must come first. */
json_t *looks_record(struct looks *looks);
