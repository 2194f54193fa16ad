/* Finds the tasks of asyncio that are in asyncio.sleep(), on any event loop of the newest interpreter. */
#pragma once

#include "daemon/languages/python/code.h"

/* All zero at first. */
struct python_timers {
    uint64_t interpreter;
    uint64_t coroutine_type, float_type, set_type;
    uint64_t modules_seen; /* how many there were when the set was last searched for */
    uint64_t set;          /* of weak references to all tasks, before 3.14 */
    uint32_t task_coroutine;
    uint64_t sleep; /* its code */
};

/* As a reader's look(). */
void python_timers_look(const struct remote *remote, const struct python_version *version,
                        struct python_timers *timers, GArray *tasks);
