/* For the recorder: the stacks of samples, of sleeps, and of sends that begin a call. The last two are walked
 * only so often, and otherwise found by a key. */
#pragma once

#include "bpf/sampler.h"
#include "bpf/sleeps.h"
#include "bpf/track.h"

#define WALK_GAP_NS 1000000        /* a CPU walks any sleeper's stack this often, and any caller's, */
#define WALK_BURST 16              /* in the mean */
#define PLACE_WALK_GAP_NS 20000000 /* and each place's at least this often */
#define CALL_WALK_GAP_NS 5000000   /* but calls that look alike at most this often */

__s64 place_walked_ns[PLACE_SLOTS], call_walked_ns[PLACE_SLOTS];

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

/* `paid_ns` is the CPU's budget, which a place that was not walked lately does without. */
static __always_inline bool walk_is_granted(__s64 *paid_ns, __u32 key, bool wanted, __s64 now_ns)
{
    __s64 *walked_ns = &place_walked_ns[key / 2 % PLACE_SLOTS];
    if (now_ns - *walked_ns < PLACE_WALK_GAP_NS &&
        (!wanted || now_ns - *paid_ns < WALK_GAP_NS || walk_is_dear(now_ns)))
        return false;
    __s64 earliest_ns = now_ns - (__s64)WALK_BURST * WALK_GAP_NS;
    *paid_ns = min_s64((*paid_ns > earliest_ns ? *paid_ns : earliest_ns) + WALK_GAP_NS, now_ns);
    *walked_ns = now_ns;
    return true;
}

/* Returns the sleep's key, by which the worker finds its stack. */
static __always_inline __u32 sleeper_report(struct track_head *head, struct task_struct *task, __u32 place,
                                            enum stop stop, __s64 now_ns)
{
    __u64 sp = REGS_SP(user_regs(task));
    __u32 key = sleep_key(place, sp, REGS_LINK(user_regs(task)));
    struct walk *walk =
        walk_is_granted(&head->sleeps_paid_ns, key, true, now_ns) ? stack_walk(task, now_ns) : NULL;
    if (!walk)
        return key;
    sleep_describe(stop == STOP_BLOCKED);
    stack_emit(walk, task, key);
    if (key == place)
        callers_learn(place, sp);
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
    __s64 *alike_ns = &call_walked_ns[mix(key, sent.length) % PLACE_SLOTS];
    if (!walk_is_granted(&head->calls_paid_ns, key, sent.time_ns - *alike_ns >= CALL_WALK_GAP_NS,
                         sent.time_ns))
        return;
    *alike_ns = sent.time_ns;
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
}
