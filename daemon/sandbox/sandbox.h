/* How a child that base/child started gives up its privileges. */
#pragma once

#include "base/child.h"

/* The user and group "nobody". */
#define SANDBOX_ID 65534

struct sandbox_limits {
    uint64_t memory_bytes; /* files mapped read-only do not count */
    unsigned cpu_s;
    const char *const *syscalls; /* NULL, or the NULL-terminated names of more to allow */
};

/* In the child: becomes nobody if root, and from then on can only compute and use the descriptors that it
 * has or is sent. Every other system call fails with EPERM. Load libraries first. */
int sandbox_enter(const struct sandbox_limits *limits);
/* The first half alone, for a child that needs files and the network. */
int sandbox_drop_privileges(void);
