/* A goroutine that waits is no thread, so the kernel sees nothing of it. At random moments, this reads where
 * each is parked from the memory of the target's Go processes. It stops nothing, and trusts nothing there. */
#pragma once

#include "daemon/worker/recorder/paths.h"

struct goroutines {
    struct paths *paths;
    GHashTable *lists; /* by space, the address of the runtime's list; or 0 if it was not found */
    GQueue unwritten;  /* records */
    int64_t due_ns;
    uint64_t looks;
};

void goroutines_init(struct goroutines *goroutines, struct paths *paths);
void goroutines_clear(struct goroutines *goroutines);

/* Looks if that is due. Returns when it next is. */
int64_t goroutines_look(struct goroutines *goroutines);

/* The next `parked` record, or NULL. It names paths, whose records must come first. */
json_t *goroutines_record(struct goroutines *goroutines);
