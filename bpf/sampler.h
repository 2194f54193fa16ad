/* The cpu-clock sample: reports a stack, tells model/trials/sample.h whether it hit, and checks the debt. */
#pragma once

#include "bpf/brake.h"
#include "bpf/earn.h"
#include "bpf/gpu_sync.h"
#include "bpf/progress.h"
#include "bpf/selection.h"
#include "bpf/unwind.h"
#include "model/trials/sample.h"

static __always_inline void sample_emit(struct walk *walk, const struct task_struct *task, bool in_kernel)
{
    struct sample_record *sample = &walk->sample;
    sample->head = (struct record){.type = RECORD_SAMPLE, .pid = task_pid(task), .tid = task_tid(task)};
    sample->in_kernel = in_kernel;
    sample->cut &= task->mm && !task_in_exec(task); /* the kernel has thrown the callers away */
    bpf_get_current_comm(sample->comm, sizeof(sample->comm));
    __u64 size = __builtin_offsetof(struct sample_record, frames) + sample->depth * sizeof(__u64);
    size += sample->place ? sizeof(struct sleep_cause) : 0;
    if (size <= sizeof(*sample))
        emit(sample, size, false);
}

/* A call whose return was missed, by a longjmp say, ends when the thread is seen elsewhere. */
static __always_inline void call_heal(struct thread *thread, const struct walk *walk,
                                      const struct pt_regs *regs)
{
    if (!thread->call.sp)
        return;
    bool elsewhere = walk_find_mapping(REGS_IP(regs)) && walk->mapping.module &&
                     (thread->call.ip < walk->mapping.start || thread->call.ip >= walk->mapping.end);
    if (elsewhere || REGS_SP(regs) > thread->call.sp)
        thread->call.sp = 0;
}

static __always_inline void notice_new_code(struct process_entry *process, const struct task_struct *task)
{
    __u64 pages = task->mm->exec_vm;
    if (pages && pages != process->exec_pages) {
        process->exec_pages = pages;
        emit_event(RECORD_REMAP, task_pid(task), 0);
    }
}

SEC("perf_event")
int on_sample(struct bpf_perf_event_data *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct cpu_state *cpu = cpu_here();
    struct walk *walk = walk_here();
    if (!cpu || !walk)
        return 0;
    __s64 now_ns = now();
    if (sample_hits_brake(cpu, task_tid(task)))
        return 0;
    sample_note_theft(cpu, may_be_member(task), now_ns);
    struct thread *thread = thread_of(task, THREAD_RUNNING);
    struct process_entry *process = thread ? process_of(task) : NULL;
    /* Part of the way through an exec, it shows the new program, to which the client may have no right. */
    if (!process || (control.recheck_exec && task_in_exec(task)))
        return 0;

    __u32 space = process->space;
    struct pt_regs *regs = user_regs(task);
    union trial_word trial = trial_now();
    notice_new_code(process, task);
    if (syscall_point_count && task_is_32_bit(task))
        seen_32_bit = true;
    selection_decide(thread, task, bpf_map_lookup_elem(&spaces, &space));
    selection_by_name(thread, task);
    thread_settle(thread, now_ns);
    walk->space = space;
    walk->hit = walk->spins = walk->sample.in_probe = false;
    walk->after_probe = now_ns - thread->progress_ns < control.probe_cost_ns + control.sample_cost_ns;
    call_heal(thread, walk, regs);
    gpu_note_sample(thread, walk, regs);
    if (thread->candidate && thread_sampled(thread)) {
        walk_stack(walk, regs, space, trial);
        sample_emit(walk, task, address_in_kernel(SAMPLE_IP(context)));
        cpu->counts.samples++;
        cpu->counts.sampled_ns += control.period_ns;
    }
    cpu->counts.hits += walk->hit;
    thread_is_sampled(thread,
                      &(struct sample_facts){now_ns, trial, walk->hit, walk->sample.in_probe, walk->spins});
    gpu_advance(now_ns);
    if (brake_check(context, cpu, thread, task))
        sample_asked_brake(cpu);
    return 0;
}

/* For a survey: the innermost user frame, or the first few of managed code, and no state. */
SEC("perf_event")
int on_survey_sample(struct bpf_perf_event_data *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct walk *walk = walk_here();
    __u32 pid = task_pid(task);
    if (!walk || !pid || pid & ID_FOREIGN || pid == control.worker_pid ||
        (!control.whole_host && !process_of(task)))
        return 0;
    const struct process_entry *process = may_be_member(task) ? process_of(task) : NULL;
    __u32 id = process ? process->space : 0;
    const struct space_entry *space = id ? bpf_map_lookup_elem(&spaces, &id) : NULL;
    if (space && space->runtime.walker) {
        walk->brief = true;
        walk_stack(walk, user_regs(task), id, (union trial_word){0});
    } else {
        walk->sample.cut = false;
        walk->sample.depth = task->flags & PF_KTHREAD ? 0 : 1;
        walk->sample.frames[0] = REGS_IP(user_regs(task));
    }
    walk->sample.in_probe = false;
    sample_emit(walk, task, address_in_kernel(SAMPLE_IP(context)));
    return 0;
}
