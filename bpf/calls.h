/* The call edge: probes on the calls of the credit table. An entry probe's cookie is its row. */
#pragma once

#include "bpf/brake.h"
#include "bpf/earn.h"

#define SIGNAL_OBJECT 0 /* stands for all of a process's signals */

struct object_key {
    __u64 pid, address;
};

struct release {
    __s64 paid, at_ns;
    bool inside;
};

MAP(releases, BPF_MAP_TYPE_LRU_HASH, 8192, struct object_key, struct release, 0);

struct call_rule call_rules[CALLS_MAX];

/* `releaser` is NULL for an outsider. */
static __always_inline void object_release(__u32 pid, __u64 address, const struct thread *releaser,
                                           __s64 now_ns)
{
    struct object_key key = {.pid = pid, .address = address};
    struct release release;
    __builtin_memset(&release, 0, sizeof(release));
    release.at_ns = now_ns;
    release.inside = releaser != NULL;
    release.paid = releaser ? releaser->clock.paid : 0;
    struct release *known = bpf_map_lookup_elem(&releases, &key);
    if (known)
        *known = release;
    else
        bpf_map_update_elem(&releases, &key, &release, BPF_ANY);
}

static __always_inline void call_open(struct thread *thread, const struct task_struct *task,
                                      const struct pt_regs *regs, __u32 row, __u64 object, __s64 now_ns)
{
    struct open_call *call = &thread->call;
    __builtin_memset(&call->record, 0, sizeof(call->record));
    call->record.head.type = RECORD_CALL;
    call->record.head.pid = task->tgid;
    call->record.head.tid = task->pid;
    call->record.call = row;
    call->record.object = object;
    call->record.site = caller_address(regs) - 1;
    call->record.facts.entry_ns = now_ns;
    call->record.facts.base = thread->clock.paid;
    call->ip = REGS_IP(regs);
    call->sp = REGS_SP(regs);
    thread->clock.rate = 0;
}

static __always_inline void call_enter(struct pt_regs *regs, struct cpu_state *cpu, struct thread *thread,
                                       const struct task_struct *task, __u32 row)
{
    const struct call_rule *rule = &call_rules[row];
    cpu->call_hits[row]++;
    /* The outermost call wins, over those it calls, jumps to or loops back into. */
    if (REGS_SP(regs) <= thread->call.sp && !call_dropped(thread->call.record.call))
        return;
    __s64 now_ns = now();
    __u64 object = rule->credit == CREDIT_ON_SIGNAL ? SIGNAL_OBJECT : REGS_ARG1(regs);
    thread->call.sp = 0;
    thread_settle(thread, now_ns);
    thread_excuse(thread, control.probe_cost_ns);
    if (rule->releases)
        object_release(task->tgid, object, thread, now_ns);
    if (rule->credit == CREDIT_NEVER)
        segment_begin(thread, task->pid, caller_address(regs), REGS_SP(regs), now_ns);
    else
        call_open(thread, task, regs, row, object, now_ns);
}

static __always_inline void call_return(struct pt_regs *regs, struct cpu_state *cpu, struct thread *thread,
                                        const struct task_struct *task, __u64 entry_sp)
{
    struct call_record *record = &thread->call.record;
    if (!thread->call.sp || entry_sp != thread->call.sp)
        return;
    __s64 now_ns = now();
    thread_settle(thread, now_ns);
    struct object_key key = {.pid = record->head.pid, .address = record->object};
    const struct release *release = bpf_map_lookup_elem(&releases, &key);
    if (release) {
        record->facts.source = release->paid;
        record->facts.released_ns = release->at_ns;
        record->facts.released_inside = release->inside;
    }
    record->facts.return_ns = now_ns;
    record->facts.paid = thread->clock.paid;
    record->facts.result = REGS_RESULT(regs);

    __u32 row = record->call % CALLS_MAX;
    __s64 credit = call_credit(&call_rules[row], &record->facts);
    thread->clock.paid += credit;
    thread_excuse(thread, control.probe_cost_ns);
    if (credit)
        thread->linked_ns = now_ns;
    cpu->call_hits[row]++;
    if (emit(record, sizeof(*record), false)) {
        __sync_fetch_and_add(&cpu->counts.call_credit_ns, credit);
        __sync_fetch_and_add(&cpu->counts.calls, 1);
    }
    thread->call.sp = 0;
    segment_begin(thread, task->pid, record->site, entry_sp, now_ns);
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
        call_return(regs, cpu, thread, task,
                    REGS_SP(regs) - (cookie == CALL_RETURNED ? RETURN_ADDRESS_SIZE : 0));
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
    if (sender)
        thread_settle(sender, now_ns);
    object_release(receiver->tgid, SIGNAL_OBJECT, sender, now_ns);
    return 0;
}
