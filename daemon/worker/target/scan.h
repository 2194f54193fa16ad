/* Finds, in /proc, the processes that a job names. */
#pragma once

#include "causald/maps.h"
#include "daemon/job/job.h"

/* A line of /proc/PID/stat or /proc/PID/task/TID/stat. */
struct task_stat {
    pid_t pid, parent;
    char name[64];
    bool kernel_thread, dead;
    int policy;
    int64_t start_ticks;
    uint64_t start_code; /* where the kernel put the program's first code */
};

int task_stat_read(pid_t pid, pid_t tid, struct task_stat *stat);

struct member {
    pid_t pid;
    enum role role;
};

/* struct member: the roots, those with a given name or cgroup, and all their descendants; but never
 * PID 1, a kernel thread or a part of causald. */
GArray *scan_members(const struct job *job);
