/* Who else may write breakpoints into a process. */
#pragma once

#include "base/base.h"

#include <sys/types.h>

/* For a debugger outside our pid namespace. Nothing tells when that one leaves. */
#define TRACEE_FOREIGN (-1)

struct tracee {
    pid_t thread;   /* one that is alive; /proc shows no memory for a main thread that has ended */
    pid_t debugger; /* 0: none */
    bool traced;    /* also by our own helper for GPUs, which sets no breakpoint */
    bool catches_traps, has_shadow_stack, has_seccomp;
};

/* Debuggers attach to the main thread first, so one thread is enough for a quick look. -ESRCH if it is gone.
 */
int tracee_read(pid_t pid, bool every_thread, struct tracee *tracee);

/* Before Linux 6.11, a uretprobe leaves the shadow stack behind. Since, it makes a system call, for which a
 * seccomp filter kills until 6.14. Each thread has its own of both, and can take up a filter at any time. */
bool tracee_takes_return_probes(pid_t pid);

/* Returns -EBUSY. */
int tracee_explain(pid_t pid, pid_t debugger, struct error *error);
