/* Follows the target through fork, exec and exit. */
#pragma once

#include "bpf/calls.h"
#include "bpf/commands.h"
#include "bpf/sched.h"
#include "bpf/track.h"

static __always_inline bool process_born(const struct process_entry *parent, __u32 parent_pid, __u32 pid,
                                         __u32 role)
{
    struct process_entry child = *parent;
    child.role = role;
    if (bpf_map_update_elem(&processes, &pid, &child, BPF_ANY) != 0) {
        count_lost(false);
        return false;
    }
    maybe_member[pid % FILTER_SIZE] = true;
    emit_event(RECORD_FORK, pid, parent_pid);
    return true;
}

SEC("tp_btf/sched_process_fork")
int on_fork(const __u64 *arguments)
{
    struct task_struct *parent = (struct task_struct *)arguments[0],
                       *child = (struct task_struct *)arguments[1];
    __u32 tid = task_tid(child), parent_pid = task_pid(parent);
    bool new_process = tid == task_pid(child);
    /* Every reuse of an id passes here, so no entry can outlive its owner into another's life. */
    if (may_be_member(child)) {
        bpf_map_delete_elem(&threads, &tid);
        if (new_process)
            bpf_map_delete_elem(&processes, &tid);
    }
    struct thread *creator = thread_of(parent, THREAD_RUNNING);
    struct process_entry *process = creator ? process_of(parent) : NULL;
    if (!process)
        return 0;
    __u32 role = new_process && process->role == ROLE_LAUNCHER ? ROLE_TARGET : process->role;
    if (new_process && !process_born(process, parent_pid, tid, role))
        return 0;

    __s64 now_ns = now();
    thread_signals(creator, task_whereabouts(parent), now_ns);
    struct thread *thread = thread_add(tid, role, creator->clock.paid, THREAD_ASLEEP);
    if (!thread)
        return 0;
    __u32 space = process->space;
    selection_decide(thread, child, bpf_map_lookup_elem(&spaces, &space));
    thread_born(thread, tid, creator, now_ns);
    struct cpu_state *cpu = cpu_here();
    if (cpu)
        cpu->counts.new_threads += !new_process;
    return 0;
}

#define NO_CPU 0xffffffff

struct spare_search {
    const struct task_struct *task;
    __u32 found;
};

static long spare_step(__u32 index, struct spare_search *search)
{
    const struct cpu_state *cpu = cpu_at(index);
    if (cpu && stopwatch_runs(cpu->idle_clock) && task_may_use(search->task, index))
        search->found = index;
    return !cpu || search->found != NO_CPU;
}

SEC("tp_btf/sched_wakeup_new")
int on_first_wakeup(const __u64 *arguments)
{
    struct task_struct *task = (struct task_struct *)arguments[0];
    __u32 index = TASK_PROCESSOR(task)->thread_info.cpu;
    struct cpu_state *cpu = cpu_at(index);
    struct thread *thread = thread_of(task, THREAD_ASLEEP);
    if (cpu && !thread)
        outsider_queues(cpu);
    if (!cpu || !thread)
        return 0;
    __s64 now_ns = now();
    thread_queues(thread, index, cpu, now_ns);
    struct thread *creator = thread_of(bpf_get_current_task_btf(), THREAD_RUNNING);
    if (!creator || index != bpf_get_smp_processor_id() || !placement_may_begin(creator))
        return 0;
    struct spare_search search = {.task = task, .found = NO_CPU};
    bpf_loop(CPUS_MAX, spare_step, &search, 0);
    if (search.found != NO_CPU)
        placement_begin(creator, thread, task_tid(task), search.found, now_ns);
    return 0;
}

SEC("tp_btf/sched_process_exec")
int on_exec(const __u64 *arguments)
{
    struct task_struct *task = (struct task_struct *)arguments[0];
    __u32 pid = task_pid(task), old_host_tid = arguments[1];
    struct process_entry *process = may_be_member(task) ? process_of(task) : NULL;
    if (!process)
        return 0;
    process->space = 0;
    if (process->role != ROLE_WITH)
        command_report(task, (const struct linux_binprm *)arguments[2]);
    struct thread *thread = bpf_map_lookup_elem(&threads, &pid);
    if (thread)
        thread->call.sp = thread->sync.sp = 0;
    /* A thread that execs takes over its leader's id. In a namespace, its old entry stays until that id is
     * reused. */
    bool took_over = old_host_tid != (__u32)bpf_get_current_pid_tgid();
    if (took_over && !in_pid_namespace)
        bpf_map_delete_elem(&threads, &old_host_tid);
    if (took_over || control.recheck_exec)
        bpf_map_delete_elem(&threads, &pid);
    if (control.recheck_exec)
        bpf_map_delete_elem(&processes, &pid);
    emit_event(RECORD_EXEC, pid, 0);
    return 0;
}

/* The thread itself stays known until its last switch, because it has yet to wake its joiner. */
SEC("tp_btf/sched_process_exit")
int on_exit(const __u64 *arguments)
{
    struct task_struct *task = (struct task_struct *)arguments[0];
    ids_keep(task);
    struct thread *thread = thread_of(task, THREAD_RUNNING);
    if (!thread)
        return 0;
    __u32 pid = task_pid(task);
    object_release(pid, PTHREAD_KEY(TASK_TLS(task)), thread, now());
    if (PTHREAD_REACH)
        object_release(pid, PTHREAD_KEY(TASK_TLS(task) - PTHREAD_REACH), thread, now());
    __u32 tid = task_tid(task);
    struct cpu_state *cpu = cpu_here();
    if (cpu && thread->progress_ns)
        cpu->counts.progress_exits++;
    if (recorder.between)
        bpf_map_delete_elem(&threads, &tid);
    if (task->signal->live.counter == 0 && bpf_map_delete_elem(&processes, &pid) == 0)
        emit_event(RECORD_EXIT, pid, 0);
    return 0;
}
