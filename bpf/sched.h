/* The scheduler's events, for model/trials/edges.h. These run for every task on the host: outsiders leave
 * early. */
#pragma once

#include "bpf/brake.h"
#include "bpf/debugger.h"
#include "bpf/earn.h"
#include "bpf/gpu_sync.h"
#include "bpf/interrupts.h"
#include "bpf/meter.h"
#include "bpf/selection.h"
#include "model/trials/edges.h"

static __always_inline void task_is_waking(__u64 *arguments)
{
    struct thread *thread = thread_of((struct task_struct *)arguments[0], THREAD_ASLEEP);
    struct cpu_state *cpu = thread ? cpu_here() : NULL;
    if (!cpu || thread_woken_by_interrupt(thread, cpu))
        return;
    struct task_struct *current = bpf_get_current_task_btf();
    struct thread *waker = thread_of(current, THREAD_RUNNING);
    thread->waker = waker ? WAKER_TARGET : WAKER_OUTSIDE;
    if (!waker || waker == thread)
        return;

    __s64 now_ns = now();
    thread_is_waking(thread, waker, task_whereabouts(current), now_ns);
    gpu_note_waker(thread, waker, now_ns);
    brake_check(arguments, cpu, waker, current);
}

SEC("tp_btf/sched_waking")
int on_waking(__u64 *arguments)
{
    if (!may_be_member((struct task_struct *)arguments[0]))
        return 0;
    __s64 start_ns = meter_start();
    task_is_waking(arguments);
    meter_stop(start_ns, 0);
    return 0;
}

static __always_inline void task_has_woken(const __u64 *arguments)
{
    struct task_struct *task = (struct task_struct *)arguments[0];
    __u32 index = TASK_PROCESSOR(task)->thread_info.cpu;
    struct cpu_state *cpu = cpu_at(index);
    if (!cpu)
        return;
    struct thread *thread = thread_of(task, THREAD_ASLEEP);
    if (!thread) {
        if (task_tid(task) != cpu->brake_tid)
            outsider_queues(cpu);
    } else if (thread->state == THREAD_ASLEEP) {
        __s64 now_ns = now();
        thread_wakes(thread, index, cpu, gpu_wait_ends(thread, now_ns), now_ns);
    }
}

SEC("tp_btf/sched_wakeup")
int on_wakeup(const __u64 *arguments)
{
    __s64 start_ns = may_be_member((struct task_struct *)arguments[0]) ? meter_start() : 0;
    task_has_woken(arguments);
    meter_stop(start_ns, 0);
    return 0;
}

static __always_inline void tasks_switch(__u64 *arguments)
{
    struct task_struct *from = (struct task_struct *)arguments[1], *to = (struct task_struct *)arguments[2];
    __u32 from_state = arguments[3], from_tid = task_tid(from);
    struct cpu_state *cpu = cpu_here();
    if (!cpu)
        return;
    cpu->interrupt = 0;
    cpu->loopback = false;

    struct thread *leaving = thread_of(from, THREAD_RUNNING), *arriving = thread_of(to, THREAD_RUNNING);
    struct task_switch change = {.index = bpf_get_smp_processor_id(),
                                 .from.tid = from_tid,
                                 .to_tid = task_tid(to),
                                 .leaving = leaving,
                                 .arriving = arriving,
                                 .runnable = (bool)arguments[0] || from_state == 0};
    if (leaving)
        change.from = (struct whereabouts){from_tid, REGS_IP(user_regs(from)), REGS_SP(user_regs(from))};
    if (leaving && !change.runnable && task_is_stopped(from, from_state)) {
        leaving->frozen = true;
        cpu->counts.frozen++;
    }
    if (arriving) {
        cpu->counts.frozen -= arriving->frozen;
        arriving->frozen = false;
        selection_by_name(arriving, to);
    }
    __s64 now_ns = cpu_switches(cpu, &change);
    if (leaving && !change.runnable && from_state & TASK_DEAD)
        bpf_map_delete_elem(&threads, &from_tid);
    if (arriving) {
        gpu_advance(now_ns);
        brake_check(arguments, cpu, arriving, to);
    }
}

SEC("tp_btf/sched_switch")
int on_switch(__u64 *arguments)
{
    bool in_target = may_be_member((struct task_struct *)arguments[1]) ||
                     may_be_member((struct task_struct *)arguments[2]);
    __s64 start_ns = in_target ? meter_start() : 0;
    tasks_switch(arguments);
    if (in_target)
        debugger_notice((struct task_struct *)arguments[1]);
    meter_stop(start_ns, 0);
    return 0;
}
