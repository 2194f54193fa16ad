#include "daemon/worker/target/threads.h"
#include "base/proc.h"

#include "daemon/worker/kernel/host.h"
#include "daemon/worker/target/scan.h"

#include <fnmatch.h>

bool threads_exclude(struct targets *targets, const char *name)
{
    for (char **glob = targets->job->options.exclude_thread; *glob; glob++) {
        if (fnmatch(*glob, name, 0) != 0)
            continue;
        char key[COMM_SIZE] = {0};
        g_strlcpy(key, name, sizeof(key));
        tracer_write(targets->tracer, MAP_EXCLUDED_NAMES, key, &(bool){true}, MAP_SET);
        targets->tracer->control->exclude_names = true;
        return true;
    }
    return false;
}

static int inspect(struct targets *targets, struct writer *writer, pid_t pid, pid_t tid,
                   const cpu_set_t *ordinary, cpu_set_t *used, struct error *error)
{
    struct task_stat stat;
    cpu_set_t allowed, sampled;
    if (!proc_thread_lives(pid, tid) || task_stat_read(pid, tid, &stat) < 0 ||
        sched_getaffinity(tid, sizeof(allowed), &allowed) < 0)
        return 0;
    CPU_OR(used, used, &allowed);
    if (threads_exclude(targets, stat.name))
        return 0;
    CPU_AND(&sampled, &allowed, ordinary);
    if (!CPU_EQUAL(&sampled, &allowed) && (CPU_COUNT(&sampled) || !error))
        writer_warn(
            writer, "isolated-cpus",
            "thread %d (%s) may run on isolated CPUs, where it is neither sampled nor held, so gains may be "
            "wrong; keep the target off them with taskset",
            tid, stat.name);
    if (error && (stat.policy == SCHED_FIFO || stat.policy == SCHED_RR || stat.policy == SCHED_DEADLINE))
        return error_set(
            error, -ENOTSUP,
            "thread %d (%s) is real-time and is never held; leave it out with --exclude-thread '%s'", tid,
            stat.name, stat.name);
    if (error && !CPU_COUNT(&sampled))
        return error_set(
            error, -ENOTSUP,
            "thread %d (%s) runs on isolated CPUs, which are never sampled or held; leave it out with "
            "--exclude-thread '%s'",
            tid, stat.name, stat.name);
    return 0;
}

/* Adds to `used` the CPUs that any thread may run on. Without `error`, no thread is refused. */
static int inspect_all(struct targets *targets, struct writer *writer, cpu_set_t *used, struct error *error)
{
    cpu_set_t ordinary = host_ordinary_cpus();
    int result = 0;
    TARGETS_FOR_EACH(targets, process) {
        if (!error && process->role == ROLE_LAUNCHER)
            continue;
        g_autoptr(GArray) tids = proc_ids(process->pid);
        for (guint i = 0; result == 0 && i < tids->len; i++)
            result =
                inspect(targets, writer, process->pid, g_array_index(tids, pid_t, i), &ordinary, used, error);
    }
    return result;
}

cpu_set_t threads_cpus(struct targets *targets, struct writer *writer)
{
    cpu_set_t used = {0};
    inspect_all(targets, writer, &used, NULL);
    return used;
}

int threads_inspect(struct targets *targets, struct writer *writer, cpu_set_t *cpus, struct error *error)
{
    /* A thread may move later, so every CPU open to the daemon gets a brake too. One that is not rung sleeps.
     */
    cpu_set_t ordinary = host_ordinary_cpus(), used = host_own_cpus();
    int result = inspect_all(targets, writer, &used, error);
    if (result == 0)
        CPU_AND(cpus, &used, &ordinary);
    return result;
}
