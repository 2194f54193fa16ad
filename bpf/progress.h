/* Counts progress, and stamps it with the virtual clock. A probe's cookie is its counter. */
#pragma once

#include "bpf/earn.h"
#include "bpf/meter.h"
#include "bpf/track.h"
#include "model/trials/probed.h"

MAP(counters, BPF_MAP_TYPE_ARRAY, 1, __u32, struct counter, BPF_F_MMAPABLE);
/* When each request in flight began, by its pair and its first argument. */
MAP(requests, BPF_MAP_TYPE_LRU_HASH, 16384, __u64, __s64, 0);

struct counter_rule counter_rules[COUNTERS_MAX];
struct syscall_point syscall_points[SYSCALL_POINTS_MAX];
__u32 syscall_point_count;
bool seen_32_bit; /* in the target; no hook counts such calls */
bool breakpoint_seen;
__s64 in_flight[LATENCY_PAIRS_MAX];
__u64 first_keys[LATENCY_PAIRS_MAX];
bool
    keys_differ[LATENCY_PAIRS_MAX]; /* else they cannot show requests that were in flight before the probes */
bool keys_met[LATENCY_PAIRS_MAX];   /* until then, an END without a BEGIN may be one of those */

static __always_inline __u64 request_key(__u32 pair)
{
    return (__u64)pair << 32 | mix(REGS_ARG1(user_regs(bpf_get_current_task_btf())), 0) | 1;
}

static __always_inline void latency_begin(struct counter *counter, struct thread *thread, __u32 pair,
                                          __s64 virtual_ns)
{
    __u64 key = request_key(pair);
    __s64 begun_ns = virtual_ns;
    if (!first_keys[pair])
        first_keys[pair] = key;
    if (key != first_keys[pair])
        keys_differ[pair] = true;
    if (bpf_map_lookup_elem(&requests, &key))
        __sync_fetch_and_add(&counter->misfits, 1);
    bpf_map_update_elem(&requests, &key, &begun_ns, BPF_ANY);
    thread->begun_virtual_ns[pair] = virtual_ns;
    __sync_fetch_and_add(&in_flight[pair], 1);
    __sync_fetch_and_add(&counter->virtual_sum_ns, virtual_ns);
    __sync_fetch_and_add(&counter->queued, 1);
}

static __always_inline void latency_end(struct counter *counter, struct thread *thread, __u32 pair,
                                        __s64 virtual_ns)
{
    __u64 key = request_key(pair);
    const __s64 *keyed_ns = bpf_map_lookup_elem(&requests, &key);
    if (keyed_ns) {
        __sync_fetch_and_add(&counter->keyed_sum_ns, keys_differ[pair] ? virtual_ns - *keyed_ns : 0);
        __sync_fetch_and_add(&counter->keyed, keys_differ[pair]);
        bpf_map_delete_elem(&requests, &key);
        keys_met[pair] = true;
    } else if (keys_met[pair]) {
        __sync_fetch_and_add(&counter->misfits, 1);
    }
    __s64 begun_ns = thread->begun_virtual_ns[pair];
    if (begun_ns) {
        thread->begun_virtual_ns[pair] = 0;
        __sync_fetch_and_add(&counter->paired_sum_ns, virtual_ns - begun_ns);
        __sync_fetch_and_add(&counter->paired, 1);
    }
    /* With nothing in flight, this request began before the attach. */
    if (*(volatile __s64 *)&in_flight[pair] <= 0)
        return;
    __sync_fetch_and_add(&in_flight[pair], -1);
    __sync_fetch_and_add(&counter->virtual_sum_ns, virtual_ns);
    __sync_fetch_and_add(&counter->queued, 1);
}

static __always_inline struct counter *counter_here(__u32 index)
{
    __u32 slot = bpf_get_smp_processor_id() * COUNTERS_MAX + index;
    return bpf_map_lookup_elem(&counters, &slot);
}

static __always_inline void progress_count(struct thread *thread, __u32 index, __s64 cost_ns)
{
    struct counter *counter = counter_here(index);
    if (!counter)
        return;
    __s64 now_ns = now(), virtual_ns = thread_progresses(thread, cost_ns, now_ns);

    const struct counter_rule *rule = &counter_rules[index % COUNTERS_MAX];
    __u32 pair = rule->pair % LATENCY_PAIRS_MAX;
    if (rule->kind == COUNTER_BEGIN)
        latency_begin(counter, thread, pair, virtual_ns);
    else if (rule->kind == COUNTER_END)
        latency_end(counter, thread, pair, virtual_ns);
    counter->last_ns = now_ns;
    counter->last_virtual_ns = virtual_ns;
    __sync_fetch_and_add(&counter->count, 1);
}

static __always_inline int probe_count(__u64 cookie, enum trap trap, __s64 cost_ns)
{
    struct thread *thread = thread_of(bpf_get_current_task_btf(), THREAD_RUNNING);
    struct cpu_state *cpu = cpu_here();
    if (!thread || !cpu)
        return 0;
    if (cookie & PROBE_SHARES_TRAP)
        cost_ns = 0;
    cpu->counts.probes_ns += cost_ns;
    progress_count(thread, cookie % COUNTERS_MAX, cost_ns);
    __u32 kind = counter_rules[cookie % COUNTERS_MAX].kind;
    record_progress(cookie % COUNTERS_MAX, kind == COUNTER_BEGIN || kind == COUNTER_END,
                    cost_ns ? trap : TRAP_NONE, cost_ns);
    return 0;
}

SEC("uprobe")
int on_progress(struct pt_regs *regs)
{
    __u64 cookie = bpf_get_attach_cookie(regs);
    return cookie & PROBE_EMULATED ? probe_count(cookie, TRAP_EMULATED, control.emulated_probe_cost_ns)
                                   : probe_count(cookie, TRAP_STEPPED, control.probe_cost_ns);
}

/* A thread that was born while the breakpoints were being opened may have one twice: its creator's, and its
 * own. Both fire in one exception, and only the first to come on a CPU counts there. */
SEC("perf_event")
int on_breakpoint(struct bpf_perf_event_data *context)
{
    if (!breakpoint_seen)
        breakpoint_seen = true;
    union breakpoint_tag tag = {
        BPF_CORE_READ((struct bpf_perf_event_data_kern *)context, event, attr.sig_data)};
    struct counter *counter = counter_here(tag.cookie % COUNTERS_MAX);
    if (!counter)
        return 0;
    union breakpoint_tag last = {counter->last_tag};
    __u32 thread = bpf_get_current_pid_tgid();
    if (thread == counter->last_thread && tag.set == last.set && tag.thread != last.thread)
        return 0;
    counter->last_tag = tag.word;
    counter->last_thread = thread;
    return probe_count(tag.cookie, TRAP_BREAKPOINT, control.breakpoint_cost_ns);
}

static __always_inline int syscall_count(bool by_hook)
{
    struct task_struct *task = bpf_get_current_task_btf();
    if (!may_be_member(task))
        return 0;
    __s64 start_ns = meter_start();
    __u64 number = task_syscall(task);
    bool native = number < SYSCALL_X32_BIT;
    if (!native && process_of(task))
        seen_32_bit = true;
    for (__u32 i = 0; i < SYSCALL_POINTS_MAX && i < syscall_point_count; i++) {
        struct syscall_point *point = &syscall_points[i];
        bool same = false;
        for (int way = 0; way < SYSCALL_WAYS; way++)
            same |= point->numbers[way] == number || point->numbers[way] == (number & ~SYSCALL_OPERATION);
        struct thread *thread = same ? thread_of(task, THREAD_RUNNING) : NULL;
        if (thread && (native && point->hooked) == by_hook) {
            progress_count(thread, point->counter, 0);
            record_progress(point->counter, false, TRAP_NONE, 0);
        } else if (thread && by_hook && native) {
            point->hooked = true;
        }
    }
    __s64 cost_ns = meter_stop(start_ns, by_hook ? 0 : control.syscall_cost_ns);
    struct track_head *head = cost_ns ? track_here() : NULL;
    if (head)
        head->syscalls_ns += cost_ns;
    return 0;
}

SEC("tp_btf/sys_enter")
int on_syscall(void)
{
    return syscall_count(false);
}

/* daemon/worker/kernel/syscalls.c names its function. */
SEC("fentry")
int on_syscall_hook(void)
{
    return syscall_count(true);
}
