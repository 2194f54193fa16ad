/* The kernel's own clock of another process lags by up to a tick, so this has a perf event on each thread. */
#include "base/proc.h"
#include "daemon/worker/kernel/tracer.h"

#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

void cpu_clock_add(GArray *clock, pid_t pid)
{
    struct perf_event_attr event = {.type = PERF_TYPE_SOFTWARE,
                                    .size = sizeof(event),
                                    .config = PERF_COUNT_SW_TASK_CLOCK,
                                    .inherit = true};
    g_array_set_clear_func(clock, (GDestroyNotify)fd_close);
    g_autoptr(GArray) tids = proc_ids(pid);
    for (guint i = 0; i < tids->len; i++) {
        int fd = (int)syscall(SYS_perf_event_open, &event, g_array_index(tids, pid_t, i), -1, -1,
                              PERF_FLAG_FD_CLOEXEC);
        g_array_append_vals(clock, &fd, fd >= 0);
    }
}

int64_t cpu_clock_read(const GArray *clock)
{
    int64_t sum_ns = 0;
    for (guint i = 0; i < clock->len; i++) {
        int64_t used_ns;
        if (read(g_array_index(clock, int, i), &used_ns, sizeof(used_ns)) == sizeof(used_ns))
            sum_ns += used_ns;
    }
    return sum_ns;
}
