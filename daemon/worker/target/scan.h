/* Finds, in /proc, the processes that a job names. */
#pragma once

#include "base/proc.h"
#include "causald/maps.h"
#include "daemon/job/job.h"

struct member {
    pid_t pid;
    enum role role;
};

/* struct member: the roots, those with a given name or cgroup, and all their descendants; but never
 * PID 1, a kernel thread or a part of causald. */
GArray *scan_members(const struct job *job);
