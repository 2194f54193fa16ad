#include "daemon/worker/gate/tracee.h"

#include "base/proc.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

static pid_t parent_of(pid_t pid)
{
    g_autofree char *status = proc_text("/proc/%d/status", pid);
    return (pid_t)strtol(proc_field(status, "\nPPid:"), NULL, 10);
}

static void add_thread(pid_t thread, struct tracee *tracee)
{
    g_autofree char *status = proc_text("/proc/%d/status", thread);
    if (!*proc_field(status, "\nVmSize:"))
        return;
    pid_t tracer = (pid_t)strtol(proc_field(status, "\nTracerPid:"), NULL, 10);
    /* The helper for GPUs traces from a child of its own. */
    if (tracer && parent_of(parent_of(tracer)) != getpid())
        tracee->debugger = tracer;
    tracee->thread = tracee->thread ?: thread;
    tracee->traced |= tracer != 0;
    tracee->catches_traps = strtoull(proc_field(status, "\nSigCgt:"), NULL, 16) & 1U << (SIGTRAP - 1);
    tracee->has_shadow_stack |= g_str_has_prefix(proc_field(status, "\nx86_Thread_features:\t"), "shstk");
    tracee->has_seccomp |= strtol(proc_field(status, "\nSeccomp:"), NULL, 10) != 0;
}

int tracee_read(pid_t pid, bool every_thread, struct tracee *tracee)
{
    *tracee = (struct tracee){0};
    add_thread(pid, tracee);
    if (tracee->traced || (tracee->thread && !every_thread))
        return 0;
    g_autoptr(GArray) tids = proc_ids(pid);
    for (guint i = 0; i < tids->len && !tracee->traced && (every_thread || !tracee->thread); i++)
        add_thread(g_array_index(tids, pid_t, i), tracee);
    return tracee->thread ? 0 : -ESRCH;
}

bool tracee_takes_return_probes(pid_t pid)
{
    struct tracee all = {0};
    g_autoptr(GArray) tids = proc_ids(pid);
    for (guint i = 0; i < tids->len; i++)
        add_thread(g_array_index(tids, pid_t, i), &all);
    return !all.has_shadow_stack && !all.has_seccomp;
}

int tracee_explain(pid_t pid, pid_t debugger, struct error *error)
{
    if (debugger == TRACEE_FOREIGN)
        return error_set(
            error, -EBUSY,
            "process %d has been traced from outside causald's pid namespace, and a breakpoint on "
            "a probe would kill it",
            pid);
    g_autofree char *status = proc_text("/proc/%d/status", debugger);
    const char *name = proc_field(status, "Name:\t");
    return error_set(error, -EBUSY,
                     "process %d is being traced by %.*s (pid %d), and a breakpoint on a probe would kill it",
                     pid, (int)strcspn(name, "\n"), name, debugger);
}
