#include "base/cpu.h"

#include "base/proc.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#define WEIGHT_STEP 1.25 /* from one nice value to the next */
#define NICEST 19

int64_t cpu_used_by_ns(pid_t pid)
{
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) != 0)
        return 0;
    return used.tv_sec * NS_PER_S + used.tv_nsec;
}

int64_t cpu_used_ns(void)
{
    struct rusage reaped;
    getrusage(RUSAGE_CHILDREN, &reaped);
    int64_t sum_ns = cpu_used_by_ns(getpid()) + (reaped.ru_utime.tv_sec + reaped.ru_stime.tv_sec) * NS_PER_S +
                     (reaped.ru_utime.tv_usec + reaped.ru_stime.tv_usec) * NS_PER_US;
    g_autofree char *children = proc_text("/proc/thread-self/children");
    for (char *at = children; g_ascii_isdigit(*at); at += *at == ' ')
        sum_ns += cpu_used_by_ns((pid_t)strtol(at, &at, 10));
    return sum_ns;
}

/* A nice value counts only within a group of the scheduler's. Where each session is such a group, the group
 * has a value of its own. */
static void set_nice(pid_t leader, int usual, int added)
{
    setpriority(PRIO_PGRP, leader, MIN(usual + added, NICEST));
    g_autofree char *path = g_strdup_printf("/proc/%d/autogroup", leader);
    auto_fd group = open(path, O_WRONLY | O_CLOEXEC);
    if (group >= 0)
        dprintf(group, "%d", added);
}

void cpu_yield(double share_pct)
{
    int added = (int)MIN(lround(log(100 / share_pct) / log(WEIGHT_STEP)), NICEST);
    if (getsid(0) == getpid())
        set_nice(getpid(), getpriority(PRIO_PROCESS, getppid()), added);
    else
        setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + added);
}

void cpu_hurry(pid_t child)
{
    set_nice(child, getpriority(PRIO_PROCESS, 0), 0);
}
