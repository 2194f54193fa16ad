/* Wakes this CPU's brake when model/trials/brake.h asks for it. */
#pragma once

#include "bpf/state.h"
#include "model/trials/brake.h"

struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u32));
} doorbells SEC(".maps");

static __always_inline bool task_is_real_time(const struct task_struct *task)
{
    unsigned policy = task->policy;
    return policy == SCHED_FIFO || policy == SCHED_RR || policy == SCHED_DEADLINE;
}

/* Returns whether it did. */
static __always_inline bool brake_check(void *context, struct cpu_state *cpu, const struct thread *thread,
                                        const struct task_struct *task)
{
    __u32 ring = 1;
    if (!brake_is_asked(cpu, thread, task_is_real_time(task)))
        return false;
    bpf_perf_event_output(context, &doorbells, BPF_F_CURRENT_CPU, &ring, sizeof(ring));
    return true;
}
