/* The kernel's side of probe_set_break(): perf events on each thread of a process, which its new threads
 * inherit. They set the processor's debug registers, and write nothing into the process. */
#pragma once

#include "daemon/worker/kernel/probes.h"

/* Appends to `fds` (int), also when it fails. -ENOSPC: some thread has too few registers left. */
int breakpoints_open(const struct tracer *tracer, pid_t pid, uint64_t bias, const GArray *probes,
                     GArray *fds);
