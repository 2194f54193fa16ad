/* The credit table: the library calls that are probed, and when each lets its caller follow a releaser. */
#pragma once

#include "model/trials/credit.h"

#include <stddef.h>

/* Calls on one kind of object are probed together or not at all. */
enum call_family {
    FAMILY_JOIN,
    FAMILY_MUTEX,
    FAMILY_SPIN,
    FAMILY_COND,
    FAMILY_RWLOCK,
    FAMILY_BARRIER,
    FAMILY_SEMAPHORE,
    FAMILY_SIGNAL,
    FAMILY_COUNT,
};

struct thread_call {
    const char *name;
    enum call_family family;
    struct call_rule rule;
};

extern const struct thread_call calls[];
extern const size_t call_count;
extern const char *const call_family_names[FAMILY_COUNT];
