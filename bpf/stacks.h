/* For the recorder: the stacks of samples, of sleeps, and of sends that begin a call. The last two are walked
 * only so often, and otherwise found by a key. */
#pragma once

#include "bpf/meter.h"
#include "bpf/sampler.h"
#include "bpf/sleeps.h"
#include "bpf/track.h"

/* After a walk, so many times its length must pass, and at least so long, until the next: */
#define CPU_WALK_FACTOR 300 /* on that CPU, in the mean, for sleeps and calls each; */
#define CPU_WALK_GAP_NS 1000000
#define PLACE_WALK_FACTOR 5000 /* at that place, regardless of the CPU's budget; */
#define PLACE_WALK_GAP_NS 20000000
#define CALL_WALK_FACTOR 1000 /* of a call that looks alike. */
#define CALL_WALK_GAP_NS 5000000
#define CPU_WALK_BURST_NS 16000000
#define RARE_CALL_NS 200000000    /* one that was due for so long may overdraw the budget by as much */
#define TIMED_WALK_MOST_NS 200000 /* beyond this, the hypervisor got in between */

__s64 place_due_ns[PLACE_SLOTS], call_due_ns[PLACE_SLOTS];

/* Leaves the running thread's stack in the CPU's walk. NULL for a thread whose code may not be shown. */
static __always_inline struct walk *stack_walk(struct task_struct *task, __s64 now_ns)
{
    struct walk *walk = walk_here();
    struct thread *thread = thread_of(task, THREAD_RUNNING);
    struct process_entry *process = thread ? process_of(task) : NULL;
    if (!walk || !process || (control.recheck_exec && task_in_exec(task)))
        return NULL;
    __u32 space = process->space;
    notice_new_code(process, task);
    if (syscall_point_count && task_is_32_bit(task))
        seen_32_bit = true;
    selection_decide(thread, task, bpf_map_lookup_elem(&spaces, &space));
    selection_by_name(thread, task);
    walk->space = space;
    gpu_note_sample(thread, walk, user_regs(task));
    if (!thread->candidate || !thread_sampled(thread))
        return NULL;
    walk->sample.in_probe = false;
    walk->after_probe = now_ns - thread->progress_ns < control.probe_cost_ns + control.sample_cost_ns;
    walk->sample.time_ns = now_ns;
    walk_stack(walk, user_regs(task), space, (union trial_word){0});
    return walk;
}

/* Of a stack that is no sample, with its cause. */
static __always_inline void stack_emit(struct walk *walk, const struct task_struct *task, __u32 key)
{
    walk->sample.place = key;
    sample_emit(walk, task, true);
    walk->sample.place = 0; /* the samplers share the walk */
}

static __always_inline __s64 *place_due(__u32 key)
{
    return &place_due_ns[key / 2 % PLACE_SLOTS];
}

/* After a walk that began at `start_ns`. A place that was due leaves no debt. Returns how long it took. */
static __always_inline __s64 walk_pay(__s64 *paid_ns, __u32 key, __s64 start_ns)
{
    __s64 took_ns = min_s64(now() - start_ns, TIMED_WALK_MOST_NS);
    __s64 until_ns =
        max_s64(*paid_ns, start_ns - CPU_WALK_BURST_NS) + max_s64(CPU_WALK_FACTOR * took_ns, CPU_WALK_GAP_NS);
    *paid_ns = start_ns >= *place_due(key) ? min_s64(until_ns, max_s64(*paid_ns, start_ns)) : until_ns;
    *place_due(key) = start_ns + max_s64(PLACE_WALK_FACTOR * took_ns, PLACE_WALK_GAP_NS);
    meter_add_long(took_ns);
    return took_ns;
}

/* Returns the sleep's key, by which the worker finds its stack. */
static __always_inline __u32 sleeper_report(struct track_head *head, struct task_struct *task, __u32 place,
                                            enum stop stop, __s64 now_ns)
{
    __u64 sp = REGS_SP(user_regs(task));
    __u32 key = sleep_key(place, sp, REGS_LINK(user_regs(task)));
    if (now_ns < *place_due(key) && (now_ns < head->sleeps_paid_ns || walk_is_dear(now_ns)))
        return key;
    struct walk *walk = stack_walk(task, now_ns);
    if (walk) {
        sleep_describe(stop == STOP_BLOCKED);
        stack_emit(walk, task, key);
        if (key == place)
            callers_learn(place, sp);
    }
    walk_pay(&head->sleeps_paid_ns, key, now_ns);
    return key;
}

/* Calls from one place to one service are told apart by their length, since a runtime makes all its sends at
 * the same few places. */
static __always_inline void caller_report(struct track_head *head, struct task_struct *task,
                                          const struct sock *sock, struct event sent)
{
    __u64 sp = REGS_SP(user_regs(task));
    __u32 way = sleep_key(sent.place, sp, REGS_LINK(user_regs(task)));
    __u32 key = mix(way, sock->__sk_common.skc_dport) | 1;
    __s64 *alike_ns = &call_due_ns[mix(key, sent.length) % PLACE_SLOTS], late_ns = sent.time_ns - *alike_ns;
    bool in_budget = sent.time_ns + (late_ns >= RARE_CALL_NS ? RARE_CALL_NS : 0) >= head->calls_paid_ns;
    if (sent.time_ns < *place_due(key) && (late_ns < 0 || !in_budget || walk_is_dear(sent.time_ns)))
        return;
    head->walks_caller = true;
    barrier();
    struct walk *walk = stack_walk(task, sent.time_ns);
    struct sleep_cause *cause = walk ? cause_begin(task) : NULL;
    if (cause) {
        cause->calls = true;
        cause_of_socket(cause, sock);
    }
    barrier();
    if (walk && head->walks_caller) {
        stack_emit(walk, task, key);
        if (way == sent.place)
            callers_learn(sent.place, sp);
        track_write(head, (struct event){sent.time_ns, sent.thread, key, 0, EVENT_CALLER, .detail = 0});
    }
    barrier();
    head->walks_caller = false;
    __s64 took_ns = walk_pay(&head->calls_paid_ns, key, sent.time_ns);
    *alike_ns = sent.time_ns + max_s64(CALL_WALK_FACTOR * took_ns, CALL_WALK_GAP_NS);
}
