/* Reads from the names in a sleep's stack who waited, and whether for a lock. */
#pragma once

#include "profile/profile.h"

struct waiter_reason {
    const char *function; /* a glob */
    const char *awaited;
    enum wait_call call;
    enum sleep_trait trait; /* or 0 */
};

struct waiter {
    const struct waiter_reason *reason; /* or NULL */
    const struct profile_frame *frame;  /* NULL if no frame has a name */
    const char *function;
    bool meets; /* it is at a barrier */
    bool locks; /* it called something that takes a lock */
};

/* The innermost function of the program's own whose name says more than that it waits. `frames` holds struct
 * profile_frame, innermost first. */
struct waiter waiter_find(const GPtrArray *frames);
