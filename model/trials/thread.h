/* A thread of the target, and what the rules need of the machine that it runs on.
 *
 * The headers that include this one hold the rules. The machine, which is BPF or the simulation, calls them
 * with the facts of each event, and defines what is declared at the end of this file.
 *
 * For large hosts, all state is kept for each CPU or thread. They share only `global`, which a thread writes
 * when it passes it, the common shares, the ring buffer, and a latency's requests in flight. */
#pragma once

#include "causald/gpu.h"
#include "causald/maps.h"

#include <stddef.h>

enum thread_state {
    THREAD_RUNNING,
    THREAD_READY,
    THREAD_ASLEEP,
};

enum interrupt {
    IN_HRTIMER = 1,
    IN_HARDIRQ = 2,
    IN_TIMER_SOFTIRQ = 4,
    IN_SOFTIRQ = 8,
};

enum waker {
    WAKER_OUTSIDE,
    WAKER_TIMER,
    WAKER_TARGET,
};

struct open_call {
    __u64 sp; /* at entry; 0 outside a probed call */
    __u64 ip;
    struct call_record record;
};

struct gpu_sync {
    __u64 sp; /* at entry; 0 outside a sync */
    __s64 entry_ns, base;
    __s64 ended_ns; /* its last wake-up, or 0 */
    __u32 table;    /* of the location that it waits for */
    __u8 row;
    bool may_wait;
    struct gpu_work work;
    struct gpu_path path;
};

/* A thread's last launch. */
struct gpu_launcher {
    __u64 sp, site;
    __s64 entry_ns;    /* 0 unless it is timed */
    __u64 next_stream; /* see GPU_CONFIGURE */
    bool passes_on;    /* the runtime may make another probed launch of it */
    bool throttled;    /* a full queue sets its pace, so holding it could only let the device run dry */
};

/* The arguments of a call that names a kernel, kept for its return. */
struct gpu_naming {
    union gpu_cookie call;
    __u64 handle, source;
};

struct placement {
    bool crowded; /* it shares a CPU with its creator or its newborn */
    bool open;    /* and is waiting for it */
    __u32 spare_cpu;
    __s64 idle_ns; /* that CPU's idle time when the wait began */
    __s64 excused_ns;
};

struct thread {
    struct clock clock;
    __u8 state;
    bool candidate; /* its process's code may be sped up */
    bool decided;   /* `unsampled` is known */
    bool unsampled, excluded, frozen;

    bool napped; /* it queues after a sleep that no thread of the target ended */
    __u8 waker;
    __u32 waker_tid;
    __s64 waker_paid, waking_ns;

    __u32 ready_cpu;
    __s64 ready_brake_ns; /* that CPU's brake time when it queued */
    __s64 linked_ns;      /* when it last woke, or was woken by, the target, or made progress */
    __s64 progress_ns, woken_ns;

    struct placement placement;
    __u32 newborn_tid; /* its last child with an open placement */

    __u32 own_tag, common_tag; /* where its segment began: in this thread, and in any */
    __s64 segment_ns;
    __s64 spare_ns;    /* what it has lately spun, and not yet set against a debt */
    __u64 spare_trial; /* in which it did */
    __u64 trial;       /* the one that clock.rate is for */

    __s64 begun_virtual_ns[LATENCY_PAIRS_MAX];
    struct open_call call;

    struct gpu_sync sync;
    struct gpu_launcher launcher;
    struct gpu_naming naming;
    bool host, device; /* see DEVICE_WAKES */
    __u8 syncs_ended;
    struct gpu_record call_record;
};

/* Where a thread is in its own code. */
struct whereabouts {
    __u32 tid;
    __u64 ip, sp;
};

extern struct control control;
extern struct global_delay global;
static __s64 now(void);
static struct cpu_state *cpu_at(__u32 index); /* these two may give NULL */
static struct thread *thread_find(__u32 tid);

SHARED union trial_word trial_now(void)
{
    return (union trial_word){.word = *(volatile __u64 *)&control.trial};
}

SHARED __s64 global_paid(void)
{
    return *(volatile __s64 *)&global.paid;
}

SHARED void thread_init(struct thread *thread, __u32 role, __s64 paid, enum thread_state state)
{
    thread->clock.paid = paid;
    thread->clock.since_ns = thread->segment_ns = thread->woken_ns = now();
    thread->state = state;
    thread->candidate = role == ROLE_TARGET;
}

SHARED bool thread_sampled(const struct thread *thread)
{
    return !thread->unsampled && !thread->excluded && !thread->device;
}

SHARED bool call_dropped(__u32 row)
{
    return control.dropped_calls >> row % CALLS_MAX & 1;
}

/* Inside a probed wait, a thread earns nothing by samples and is not braked. */
SHARED bool thread_waits(const struct thread *thread)
{
    return (thread->call.sp && !call_dropped(thread->call.record.call)) || thread->sync.sp;
}
