/* The CPU time of causald's own processes: how much they have used, and how they give way to others. */
#pragma once

#include "base/base.h"

/* Of this process since its start, with its children, alive or not. */
int64_t cpu_used_ns(void);
/* Of any one process; 0 if it is gone. */
int64_t cpu_used_by_ns(pid_t pid);

/* Lowers the scheduler's weight, so that of CPUs which others want it gets about this share. It still gets
 * all of an idle one. The leader of a session does it for its whole process group, and with CAP_SYS_NICE can
 * undo it by 100. Any other caller does it for itself and the threads that it starts. */
void cpu_yield(double share_pct);

/* Undoes that for a child that leads a session. */
void cpu_hurry(pid_t child);
