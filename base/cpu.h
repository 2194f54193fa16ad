/* The CPU time of causald's own processes: how much they have used, and how they give way to others. */
#pragma once

#include "base/base.h"

/* Of this process since its start, with its children, alive or not. */
int64_t cpu_used_ns(void);
/* Of any one process; 0 if it is gone. */
int64_t cpu_used_by_ns(pid_t pid);

/* Sets the scheduler's weight to this share of the usual one. It still gets all of an idle CPU. The leader of
 * a session does it for its whole process group, and any other caller for itself and the threads that it
 * starts.
 *
 * Among many busy threads a low weight comes to almost nothing. So a leader with CAP_SYS_NICE gets its weight
 * back as far as it needs for `least_pct` of one CPU. It can also undo it all by a share of 100, or exceed
 * that. Any other caller begins with a weight that should give it that least share. */
void cpu_yield(double share_pct, double least_pct);

/* Undoes that for a child that leads a session. */
void cpu_hurry(pid_t child);
