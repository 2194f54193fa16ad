/* The recorder's hooks. They are attached only during a slice, and change nothing in the target. */
#pragma once

#include "bpf/debugger.h"
#include "bpf/interrupts.h"
#include "bpf/meter.h"
#include "bpf/stacks.h"

static __always_inline enum stop stop_of(const struct task_struct *task, bool preempted, __u32 state)
{
    if (preempted || !state)
        return STOP_PREEMPTED;
    if (state & TASK_DEAD)
        return STOP_DEAD;
    if (task_is_stopped(task, state))
        return STOP_FROZEN;
    return state & TASK_UNINTERRUPTIBLE ? STOP_BLOCKED : STOP_ASLEEP;
}

/* A process leaves the target before its last thread's last switch, which still belongs to the recording. */
static __always_inline enum standing standing_at_switch(const struct task_struct *task)
{
    __u32 tid = task_tid(task);
    enum standing standing = standing_of(task);
    return !standing && may_be_member(task) && bpf_map_lookup_elem(&threads, &tid) ? STANDING_PEER : standing;
}

static __always_inline bool is_other(const struct task_struct *task, enum standing standing)
{
    return !standing && task_tid(task) && !task_is_ours(task);
}

/* Adds up the CPU's time that goes neither to the recorded threads nor to the profiler. */
static __always_inline void others_count(struct track_head *head, bool ran, bool runs, __s64 now_ns)
{
    __s64 since_ns = head->counted_ns > recorder.opened_ns ? head->counted_ns : recorder.opened_ns;
    head->others_ns += ran ? now_ns - since_ns : 0;
    head->counted_ns = now_ns;
    head->other_runs = runs;
}

static __always_inline int note_switch(const __u64 *arguments)
{
    struct task_struct *from = (struct task_struct *)arguments[1], *to = (struct task_struct *)arguments[2];
    struct track_head *head = hook_enter();
    struct cpu_state *cpu = cpu_here();
    if (!cpu)
        return 0;
    cpu->interrupt = 0;
    cpu->loopback = false;
    cpu->ready_socket = 0;
    if (may_be_member(from))
        debugger_notice(from);
    enum standing leaving = standing_at_switch(from), arriving = standing_at_switch(to);
    if (!leaving && !arriving && !head)
        return 0;
    __s64 now_ns = now();
    __u32 tid = task_tid(from);
    enum stop stop = stop_of(from, (bool)arguments[0], arguments[3]);
    if (leaving && stop == STOP_DEAD)
        bpf_map_delete_elem(&threads, &tid);
    if (!head)
        return 0;
    head->walks_caller = false;
    others_count(head, is_other(from, leaving), is_other(to, arriving), now_ns);
    if (leaving) {
        __u32 place = stop == STOP_ASLEEP || stop == STOP_BLOCKED ? place_of(from) : 0;
        __u32 key = place && leaving == STANDING_MEMBER ? sleeper_report(head, from, place, stop, now_ns) : 0;
        track_write(head, (struct event){now_ns, tid, key, place, EVENT_STOP, .detail = stop});
    }
    if (arriving)
        track_write(head, (struct event){now_ns, task_tid(to), 0, 0, EVENT_RUN, .detail = !tid});
    return 0;
}

SEC("tp_btf/sched_switch")
int record_switch(const __u64 *arguments)
{
    return METERED(note_switch(arguments));
}

static __always_inline void record_servant(struct track_head *head, const struct task_struct *woken,
                                           struct task_struct *current)
{
    __u32 tid = task_tid(woken);
    const struct thread *sleeper = bpf_map_lookup_elem(&threads, &tid);
    struct thread *waker = sleeper && sleeper->sync.sp ? thread_of(current, THREAD_RUNNING) : NULL;
    if (!waker)
        return;
    gpu_note_waker(sleeper, waker, now());
    if (waker->device)
        track_note(head, current, EVENT_SERVES, 0, 0);
}

static __always_inline int record_wake(const struct task_struct *task, bool newborn)
{
    struct track_head *head = hook_enter();
    const struct cpu_state *cpu = cpu_here();
    if (!head || !cpu)
        return 0;
    struct task_struct *current = bpf_get_current_task_btf();
    __u8 interrupt = cpu->interrupt;
    enum standing woken = standing_of(task);
    enum standing waker = interrupt ? STANDING_OUTSIDER : standing_at_switch(current);
    if (!woken && waker == STANDING_MEMBER)
        woken = peer_adopt(task);
    if (!woken || (!interrupt && task_tid(task) == task_tid(current)))
        return 0;
    if (!waker && !interrupt && woken == STANDING_MEMBER)
        waker = peer_adopt(current);
    if (gpu_used && waker == STANDING_MEMBER)
        record_servant(head, task, current);
    if (waker) {
        /* A thread may be gone before the worker asks for its process. */
        track_write(head, (struct event){now(), task_tid(current), task_tid(task), place_of(current),
                                         EVENT_WAKE, newborn, .offset = newborn ? task_pid(task) : 0});
        return 0;
    }
    struct event alarm = {
        now(),       task_tid(task),
        0,           0,
        EVENT_ALARM, .detail = interrupt || current->flags & PF_KTHREAD ? ALARM_DEVICE : ALARM_OUTSIDER};
    __u64 late_ns = alarm.time_ns - cpu->timer_due_ns; /* far off if the timer goes by another clock */
    if (cpu->ready_socket && cpu->ready_in == interrupt) {
        alarm.detail = ALARM_MESSAGE;
        alarm.object = cpu->ready_socket;
    } else if (interrupt & (IN_HRTIMER | IN_TIMER_SOFTIRQ)) {
        alarm.detail = ALARM_TIMER;
        alarm.object = interrupt & IN_HRTIMER && late_ns == (__u32)late_ns ? late_ns : 0;
    }
    track_write(head, alarm);
    return 0;
}

SEC("tp_btf/sched_waking")
int record_waking(const __u64 *arguments)
{
    return METERED(record_wake((struct task_struct *)arguments[0], false));
}

SEC("tp_btf/sched_wakeup_new")
int record_birth(const __u64 *arguments)
{
    return METERED(record_wake((struct task_struct *)arguments[0], true));
}

/* Samples go on between slices. A peer's has no stack; it only says that the peer lost that time. */
SEC("perf_event")
int record_sample(struct bpf_perf_event_data *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct track_head *head = track_here();
    struct cpu_state *cpu = cpu_here();
    if (!head || !cpu)
        return 0;
    __s64 now_ns = cpu->ticked_ns = now();
    enum standing standing = standing_of(task);
    /* An outsider may keep its CPU for a whole slice. */
    if (recorder.recording && is_other(task, standing))
        others_count(head, true, true, now_ns);
    if (!standing || head->walks_caller)
        return 0;
    struct walk *walk = stack_walk(task, now_ns);
    if (walk) {
        sample_emit(walk, task, address_in_kernel(SAMPLE_IP(context)));
        cpu->counts.samples++;
        cpu->counts.sampled_ns += control.period_ns;
        if (walk->walker || walk->deep_ns)
            head->managed_ns +=
                min_s64(now() - now_ns, TIMED_WALK_MOST_NS + (walk->deep_ns ? WALK_MOST_NS : 0));
    } else if (recorder.recording) {
        track_write(head, (struct event){now_ns, task_tid(task), 0, 0, EVENT_SAMPLE, .detail = 0});
    }
    return 0;
}
