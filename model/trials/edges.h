/* The scheduler's edges: a thread is born, is woken, leaves a CPU or gets one. */
#pragma once

#include "model/trials/brake.h"
#include "model/trials/placement.h"
#include "model/trials/running.h"

/* `thread` has been set up with its creator's `paid`, after that one's thread_signals(). */
SHARED void thread_born(struct thread *thread, __u32 tid, const struct thread *creator, __s64 now_ns)
{
    thread->linked_ns = now_ns;
    segment_begin(thread, tid, creator->common_tag, 0, 0);
}

/* A running thread wakes or creates another. */
SHARED void thread_signals(struct thread *thread, struct whereabouts at, __s64 now_ns)
{
    thread_settle(thread, now_ns);
    segment_begin(thread, at.tid, at.ip, at.sp, now_ns);
    thread->linked_ns = now_ns;
}

/* `cpu` is where the wake-up is made. The task that an interrupt lands on has no part in it, and gives no
 * credit. */
SHARED bool thread_woken_by_interrupt(struct thread *thread, const struct cpu_state *cpu)
{
    if (cpu->interrupt)
        thread->waker = cpu->interrupt & (IN_HRTIMER | IN_TIMER_SOFTIRQ) ? WAKER_TIMER : WAKER_OUTSIDE;
    return cpu->interrupt;
}

/* `thread` may not have left its CPU yet, so this only leaves a note for thread_wakes(). */
SHARED void thread_is_waking(struct thread *thread, struct thread *waker, struct whereabouts at, __s64 now_ns)
{
    thread_signals(waker, at, now_ns);
    thread->linked_ns = thread->waking_ns = now_ns;
    thread->waker_paid = waker->clock.paid;
    thread->waker_tid = at.tid;
}

SHARED void thread_queues(struct thread *thread, __u32 index, const struct cpu_state *cpu, __s64 now_ns)
{
    thread->state = THREAD_READY;
    thread->clock.since_ns = now_ns;
    thread->ready_cpu = index;
    thread->ready_brake_ns = stopwatch_read(cpu->brake_clock, now_ns);
}

/* Whether the threads that make progress wait for the world outside, which no speedup would change. */
SHARED void note_outside_wait(struct cpu_state *cpu, struct thread *thread, __s64 now_ns)
{
    if (thread->waker == WAKER_OUTSIDE && thread->progress_ns && !thread->sync.sp)
        cpu->counts.outside_wait_ns += now_ns - thread->clock.since_ns;
    if (thread->progress_ns)
        cpu->counts.progress_thread_ns += now_ns - thread->woken_ns;
    thread->woken_ns = now_ns;
}

/* It queues on `cpu`, whose number is `index`. `by_device`: it has followed a GPU's clock already. */
SHARED void thread_wakes(struct thread *thread, __u32 index, struct cpu_state *cpu, bool by_device,
                         __s64 now_ns)
{
    __s64 before = thread->clock.paid;
    note_outside_wait(cpu, thread, now_ns);
    if (!by_device && thread->waker == WAKER_TARGET) {
        clock_wake(&thread->clock, thread->waker_paid, max_s64(thread->waking_ns, thread->clock.since_ns),
                   now_ns);
        thread->call.record.head.other = thread->waker_tid;
        thread->call.record.credit_ns += thread->clock.paid - before;
    } else if (!by_device && (now_ns - thread->linked_ns > control.lately_ns || !thread_sampled(thread))) {
        /* A bystander: holding a CPU for its sleep would only be in the way of the others. */
        thread->clock.paid = max_s64(before, global_paid());
    }
    thread->napped = thread->waker != WAKER_TARGET;
    thread->waker = WAKER_OUTSIDE;
    thread_queues(thread, index, cpu, now_ns);
}

/* A CPU goes from one task to another. The idle task's id is 0. */
struct task_switch {
    __u32 index; /* the CPU's number */
    struct whereabouts from;
    __u32 to_tid;
    struct thread *leaving, *arriving; /* NULL unless of the target */
    bool runnable;                     /* the one that leaves has not gone to sleep */
};

SHARED void thread_leaves(struct cpu_state *cpu, struct thread *thread, const struct task_switch *change,
                          __s64 now_ns)
{
    thread_settle(thread, now_ns);
    cpu->paid = thread->clock.paid;
    cpu->left_ns = now_ns;
    if (change->runnable) {
        thread->napped &= change->to_tid == cpu->brake_tid;
        thread_queues(thread, change->index, cpu, now_ns);
        placement_wait(&thread->placement, now_ns);
        return;
    }
    thread->call.record.facts.slept = true;
    thread->state = THREAD_ASLEEP;
    segment_begin(thread, change->from.tid, change->from.ip, change->from.sp, 0);
    placement_sleep(thread, now_ns);
    cpu->counts.segments++;
}

/* A sleeper pays its debt on waking, by a brake on a CPU that in virtual time is free. Others that wake
 * meanwhile gather there, and afterwards wait for each other as they never would have. That wait cannot be
 * told from a real one, so it makes the gain too low. */
SHARED void note_convoy(struct cpu_state *cpu, const struct thread *thread, struct clock before, bool held)
{
    __s64 lost_ns = (thread->clock.since_ns - before.since_ns) - (thread->clock.paid - before.paid);
    if (held && thread->napped && thread->progress_ns && lost_ns > 0)
        cpu->counts.convoy_ns += lost_ns;
}

SHARED void thread_arrives(struct cpu_state *cpu, struct thread *thread, const struct task_switch *change,
                           __s64 now_ns)
{
    struct dispatch dispatch = {
        .cpu_paid = cpu->paid, .cpu_left_ns = cpu->left_ns, .from_idle = !change->from.tid};
    struct cpu_state *queue = cpu_at(thread->ready_cpu);
    if (queue && thread->state == THREAD_READY) {
        dispatch.held_ns = stopwatch_read(queue->brake_clock, now_ns) - thread->ready_brake_ns;
        dispatch.held_ns += placement_take(cpu, change->index, thread, dispatch.held_ns, now_ns);
        if (queue->debtor_tid == change->to_tid)
            queue->debtor_tid = 0; /* it has moved away from under the brake */
        struct clock before = thread->clock;
        clock_dispatch(&thread->clock, &dispatch, now_ns);
        note_convoy(cpu, thread, before, dispatch.held_ns > 0);
    }
    thread->state = THREAD_RUNNING;
    thread->clock.since_ns = now_ns;
    if (!thread->segment_ns) {
        thread->segment_ns = now_ns;
        rate_refresh(thread);
    }
    thread_settle(thread, now_ns);
}

/* For every switch on the host. Returns the time, or 0 if only outsiders took part, who are spared reading
 * it. */
SHARED __s64 cpu_switches(struct cpu_state *cpu, const struct task_switch *change)
{
    __u32 from_tid = change->from.tid, to_tid = change->to_tid;
    struct thread *leaving = change->leaving, *arriving = change->arriving;
    bool from_brake = from_tid && from_tid == cpu->brake_tid, to_brake = to_tid && to_tid == cpu->brake_tid;
    if (!from_tid || !to_tid)
        cpu->idle_clock =
            to_tid ? stopwatch_stop(cpu->idle_clock, now()) : stopwatch_start(cpu->idle_clock, now());
    /* An idle CPU takes no sample, so if one was due, the next is not late until a period from now. */
    if (!from_tid && now() - cpu->ticked_ns >= (__s64)control.period_ns)
        cpu->busy_ns = cpu_busy_ns(cpu, now());
    if (!to_tid || (!arriving && !to_brake && cpu->outsiders))
        cpu->outsiders = to_tid ? cpu->outsiders - 1 : 0;
    if (from_tid && !leaving && !from_brake && change->runnable)
        outsider_queues(cpu);
    /* Apart, or the compiler ORs the two pointers, which the verifier of Linux 6.1 refuses. */
    volatile bool one_leaves = leaving;
    if (!one_leaves && !arriving && !from_brake && !to_brake)
        return 0;

    __s64 now_ns = now();
    struct thread *debtor = change->runnable ? leaving : NULL;
    __s64 left_ns = to_brake ? brake_start_ns(cpu, debtor, now_ns) : now_ns;
    if (from_brake)
        brake_leaves(cpu, now_ns);
    if (leaving)
        thread_leaves(cpu, leaving, change, left_ns);
    if (to_brake)
        brake_arrives(cpu, debtor, from_tid, left_ns);
    if (arriving)
        thread_arrives(cpu, arriving, change, now_ns);
    return now_ns;
}
