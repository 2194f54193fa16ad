#include "daemon/worker/target/load.h"

#include "base/cpu.h"
#include "base/proc.h"

#include <string.h>

#define WATCH_NS (100 * NS_PER_MS)

static int64_t cpu_time_ns(const struct targets *targets)
{
    int64_t sum_ns = 0;
    TARGETS_FOR_EACH(targets, process)
        sum_ns += process->role == ROLE_TARGET ? cpu_used_by_ns(process->pid) : 0;
    return sum_ns;
}

static bool is_stopped(const struct process *process)
{
    g_autofree char *status = proc_read(process->pid, "status");
    return status && (strstr(status, "\nState:\tT") || strstr(status, "\nState:\tt"));
}

/* Samples miss the threads that are excluded, and the clocks miss processes that come and go. */
const char *load_lacking(const struct session *session)
{
    if ((double)tracer_counts(session->tracer).sampled_ns >=
        LOAD_IDLE_CPUS * (double)session_elapsed_ns(session))
        return NULL;
    int64_t before_ns = cpu_time_ns(&session->targets);
    g_usleep(WATCH_NS / NS_PER_US);
    int64_t used_ns = cpu_time_ns(&session->targets) - before_ns;
    bool stopped = false;
    TARGETS_FOR_EACH(&session->targets, process)
        stopped |= process->role == ROLE_TARGET && is_stopped(process);
    /* A process that has ended meanwhile takes its time with it, and was not idle either. */
    if (!targets_count(&session->targets, ROLE_TARGET) || used_ns < 0 ||
        (double)used_ns >= LOAD_IDLE_CPUS * WATCH_NS)
        return NULL;
    return stopped ? "the target is stopped, by a signal or a debugger; let it continue"
                   : "the target is idle; put it under load";
}
