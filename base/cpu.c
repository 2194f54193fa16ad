#include "base/cpu.h"

#include "base/proc.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#define WEIGHT_STEP 1.25 /* from one nice value to the next */
#define NICEST 19
#define KEEPER_STEP_US 50000
#define MOST_OWED_NS (500 * NS_PER_MS) /* what the least share comes to in this time */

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
    g_autofree char *children = proc_text("/proc/self/task/%d/children", getpid());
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

static int nice_for(double share_pct)
{
    return (int)MIN(lround(log(100 / share_pct) / log(WEIGHT_STEP)), NICEST);
}

static struct {
    GMutex lock;
    GCond woken;
    pid_t tid;
    int most, added;       /* to the usual nice value */
    double least, owed_ns; /* a share of one CPU, and what the process has not had of it */
    int64_t read_ns, used_ns;
} keeper;

/* The more is owed, the nearer the weight comes to the usual one. */
static void keep_share(bool anew)
{
    int usual = getpriority(PRIO_PROCESS, getppid()), added = keeper.most;
    if (!anew && getpriority(PRIO_PROCESS, getpid()) != MIN(usual + keeper.added, NICEST))
        keeper.most = added = 0; /* it was hurried */
    if (added > 0 && keeper.least > 0) {
        int64_t now = now_ns(), used_ns = cpu_used_ns();
        double earned_ns = keeper.least * (double)(now - (keeper.read_ns ?: now));
        double most_ns = keeper.least * MOST_OWED_NS;
        keeper.owed_ns = CLAMP(keeper.owed_ns + earned_ns - (double)(used_ns - keeper.used_ns), 0, most_ns);
        keeper.read_ns = now;
        keeper.used_ns = used_ns;
        added = (int)lround(added * (1 - keeper.owed_ns / most_ns));
    }
    if (added == keeper.added)
        return;
    set_nice(getpid(), usual, keeper.added = added);
    if (keeper.tid)
        setpriority(PRIO_PROCESS, keeper.tid, usual);
}

/* The keeper's thread, since one system call can take most of the time. */
static gpointer keep(gpointer unused)
{
    g_mutex_lock(&keeper.lock);
    keeper.tid = gettid();
    g_cond_signal(&keeper.woken);
    for (;;) {
        if (keeper.most > 0)
            g_cond_wait_until(&keeper.woken, &keeper.lock, g_get_monotonic_time() + KEEPER_STEP_US);
        else
            g_cond_wait(&keeper.woken, &keeper.lock);
        keep_share(false);
    }
    return unused;
}

static double rivals_per_cpu(void)
{
    g_autofree char *text = proc_text("/proc/loadavg");
    const char *last = g_strrstr_len(text, (gssize)strcspn(text, "/"), " ");
    return last ? (g_ascii_strtod(last, NULL) - 1) / (double)sysconf(_SC_NPROCESSORS_ONLN) : 1;
}

void cpu_yield(double share_pct, double least_pct)
{
    if (getsid(0) != getpid()) {
        share_pct = CLAMP(least_pct * rivals_per_cpu(), share_pct, 100);
        setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + nice_for(share_pct));
        return;
    }
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&keeper.lock);
    if (least_pct > 0 && !keeper.tid) {
        g_thread_unref(g_thread_new("keeper", keep, NULL));
        while (!keeper.tid)
            g_cond_wait(&keeper.woken, &keeper.lock);
    }
    keeper.most = nice_for(share_pct);
    keeper.least = least_pct / 100;
    keep_share(true);
    if (keeper.most > 0)
        g_cond_signal(&keeper.woken);
}

void cpu_hurry(pid_t child)
{
    set_nice(child, getpriority(PRIO_PROCESS, 0), 0);
}
