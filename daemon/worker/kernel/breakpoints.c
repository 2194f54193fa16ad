#include "daemon/worker/kernel/breakpoints.h"

#include "base/proc.h"
#include "daemon/worker/kernel/loaded.h"

#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* In each round, only a thread whose creator is newer than the last can have been missed. */
#define MOST_ROUNDS 4

static int open_one(const struct tracer *tracer, uint64_t address, union breakpoint_tag tag, GArray *fds)
{
    struct perf_event_attr event = {.type = PERF_TYPE_BREAKPOINT,
                                    .size = sizeof(event),
                                    .sample_period = 1,
                                    .inherit = true,
                                    .inherit_thread = true,
                                    .remove_on_exec = true,
                                    .exclude_kernel = true,
                                    .bp_type = HW_BREAKPOINT_X,
                                    .bp_addr = address,
                                    .bp_len = sizeof(long),
                                    .sig_data = tag.word};
    int fd = (int)syscall(SYS_perf_event_open, &event, tag.thread, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0)
        return errno == ESRCH ? 0 : -errno;
    g_array_append_val(fds, fd);
    /* A thread that is born before this has an event without the program, and is found in the next round. */
    return ioctl(fd, PERF_EVENT_IOC_SET_BPF, bpf_program__fd(tracer->loaded->bpf->progs.on_breakpoint)) < 0
               ? -errno
               : 0;
}

int breakpoints_open(const struct tracer *tracer, pid_t pid, uint64_t bias, const GArray *probes, GArray *fds)
{
    uint16_t set = ++tracer->loaded->breakpoint_sets;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint round = 0, known = 1; round < MOST_ROUNDS && known != g_hash_table_size(seen); round++) {
        known = g_hash_table_size(seen);
        g_autoptr(GArray) tids = proc_ids(pid);
        for (guint i = 0; i < tids->len; i++) {
            pid_t tid = g_array_index(tids, pid_t, i);
            guint count = g_hash_table_add(seen, GINT_TO_POINTER(tid)) ? probes->len : 0;
            for (guint j = 0; j < count; j++) {
                const struct probe *probe = &g_array_index(probes, struct probe, j);
                union breakpoint_tag tag = {.cookie = probe->cookie, .set = set, .thread = tid};
                int result = open_one(tracer, bias + probe->at.address, tag, fds);
                /* A new thread's registers are taken by the breakpoints that it has inherited. */
                if (result < 0 && (!round || result != -ENOSPC))
                    return result;
            }
        }
    }
    return fds->len ? 0 : -ESRCH;
}
