/* Applies model/trials/earn.h: keeps the shares, and brings a running thread's `paid` up to date. */
#pragma once

#include "model/mix.h"
#include "model/trials/thread.h"

/* A clock that stands while the CPU is idle or braked. */
SHARED __s64 cpu_busy_ns(const struct cpu_state *cpu, __s64 now_ns)
{
    return now_ns - stopwatch_read(cpu->brake_clock, now_ns) - stopwatch_read(cpu->idle_clock, now_ns);
}

/* The machine keeps the shares. Tags may share a slot. */
static struct share *share_slot(__u32 tag);

/* A thread's own share if it has had samples enough, else that of all threads at the same place. */
SHARED struct share share_of(const struct thread *thread, __u32 table)
{
    __u32 tag = mix(thread->own_tag, table);
    struct share *share = share_slot(tag);
    if (share && share->tag == tag && share_known(share))
        return *share;
    tag = mix(thread->common_tag, table);
    share = share_slot(tag);
    return share && share->tag == tag ? *share : (struct share){0};
}

SHARED void share_teach(__u32 tag, bool hit, __u64 age_ns)
{
    struct share *share = share_slot(tag);
    if (!share)
        return;
    if (share->tag != tag)
        *share = (struct share){.tag = tag};
    share_learn(share, hit, age_ns, control.period_ns);
}

SHARED bool thread_earns(const struct thread *thread)
{
    return thread->candidate && thread_sampled(thread) && !thread_waits(thread);
}

SHARED void rate_refresh(struct thread *thread)
{
    union trial_word trial = trial_now();
    struct share share = share_of(thread, trial.table);
    thread->trial = trial.word;
    thread->clock.rate = thread_earns(thread) ? share_rate(&share, trial.speedup_pct) : 0;
}

/* If another CPU gets in between, the next edge tries again. */
SHARED void global_raise(__s64 paid, __s64 earned)
{
    __s64 seen = global_paid(), raised = clock_global(seen, paid, earned);
    if (raised > seen)
        __sync_val_compare_and_swap(&global.paid, seen, raised);
}

SHARED void thread_settle(struct thread *thread, __s64 now_ns)
{
    __s64 earned = clock_run(&thread->clock, now_ns);
    thread->clock.paid = max_s64(thread->clock.paid, control.floor);
    global_raise(thread->clock.paid, earned);
    if (thread->trial != trial_now().word)
        rate_refresh(thread);
}

SHARED void thread_excuse(struct thread *thread, __s64 cost_ns)
{
    __s64 excused = clock_excuse(&thread->clock, cost_ns);
    global_raise(thread->clock.paid, excused);
}

/* A place is an instruction and a stack depth. Threads' stacks differ by whole pages.
 * With `now_ns` 0, the segment begins when the thread next runs. */
SHARED void segment_begin(struct thread *thread, __u32 tid, __u64 ip, __u64 sp, __s64 now_ns)
{
    thread->common_tag = mix(ip, sp % 4096);
    thread->own_tag = mix(thread->common_tag + sp, tid);
    thread->segment_ns = now_ns;
    if (now_ns)
        rate_refresh(thread);
}
