/* Probes on the calls of the credit table, for model/trials/probed.h. An entry probe's cookie is its row. */
#pragma once

#include "bpf/brake.h"
#include "bpf/earn.h"
#include "model/trials/probed.h"

#define SIGNAL_OBJECT 0 /* stands for all of a process's signals */

struct object_key {
    __u64 pid, address;
};

MAP(releases, BPF_MAP_TYPE_LRU_HASH, 8192, struct object_key, struct release, 0);

struct call_rule call_rules[CALLS_MAX];

/* `releaser` is NULL for an outsider. */
static __always_inline void object_release(__u32 pid, __u64 address, struct thread *releaser, __s64 now_ns)
{
    struct object_key key = {.pid = pid, .address = address};
    struct release release = release_by(releaser, now_ns);
    struct release *known = bpf_map_lookup_elem(&releases, &key);
    if (known)
        *known = release;
    else
        bpf_map_update_elem(&releases, &key, &release, BPF_ANY);
}

static __always_inline void call_enter(struct pt_regs *regs, struct cpu_state *cpu, struct thread *thread,
                                       const struct task_struct *task, __u32 row)
{
    const struct call_rule *rule = &call_rules[row];
    cpu->call_hits[row]++;
    if (call_is_nested(thread, REGS_SP(regs)))
        return;
    __s64 now_ns = now();
    __u64 third = REGS_ARG3(regs);
    barrier_var(third); /* the verifier refuses a choice between two addresses in the context */
    __u64 object = rule->credit == CREDIT_ON_SIGNAL ? SIGNAL_OBJECT : REGS_ARG1(regs);
    if (rule->object != OBJECT_FIRST_ARGUMENT && rule->object != OBJECT_THREAD)
        object = rule->object == OBJECT_UNNAMED ? UNNAMED_OBJECT : third;
    if (call_begins(thread, rule, (struct whereabouts){task_tid(task), caller_address(regs), REGS_SP(regs)},
                    now_ns)) {
        struct call_record *record = &thread->call.record;
        record->head.type = RECORD_CALL;
        record->head.pid = task_pid(task);
        record->call = row;
        record->object = object;
        thread->call.ip = REGS_IP(regs);
    }
    if (rule->releases)
        object_release(task_pid(task), object, thread, now_ns);
}

static __always_inline void call_return(struct pt_regs *regs, struct cpu_state *cpu, struct thread *thread,
                                        const struct task_struct *task, __u64 entry_sp)
{
    struct call_record *record = &thread->call.record;
    if (!thread->call.sp || entry_sp != thread->call.sp)
        return;
    struct object_key key = {.pid = record->head.pid, .address = record->object};
    __u32 row = record->call % CALLS_MAX;
    if (call_rules[row].object == OBJECT_THREAD)
        key.address = PTHREAD_KEY(key.address);
    call_ends(thread, &call_rules[row], bpf_map_lookup_elem(&releases, &key), REGS_RESULT(regs), now());
    cpu->call_hits[row]++;
    emit(record, sizeof(*record), false);
    brake_check(regs, cpu, thread, task);
}

SEC("uprobe")
int on_call(struct pt_regs *regs)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct thread *thread = thread_of(task, THREAD_RUNNING);
    struct cpu_state *cpu = cpu_here();
    if (!thread || !cpu)
        return 0;
    __u64 cookie = bpf_get_attach_cookie(regs);
    if (cookie < CALLS_MAX)
        call_enter(regs, cpu, thread, task, cookie);
    else
        call_return(regs, cpu, thread, task, REGS_SP(regs));
    return 0;
}

SEC("tp_btf/signal_generate")
int on_signal(const __u64 *arguments)
{
    struct task_struct *receiver = (struct task_struct *)arguments[2];
    struct cpu_state *cpu = cpu_here();
    if (!cpu || !may_be_member(receiver))
        return 0;
    __s64 now_ns = now();
    struct thread *sender = cpu->interrupt ? NULL : thread_of(bpf_get_current_task_btf(), THREAD_RUNNING);
    object_release(task_pid(receiver), SIGNAL_OBJECT, sender, now_ns);
    return 0;
}
