/* The maps, and who is in the target. */
#pragma once

#include "bpf/ids.h"
#include "bpf/processor.h"
#include "model/trials/thread.h"

struct control control;
struct global_delay global;

/* Never cleared. It spares nearly all outsiders a hash lookup at each context switch. */
#define FILTER_SIZE 65536
bool maybe_member[FILTER_SIZE];

#define MAP(name, map_type, entries, key_type, value_type, flags)                                            \
    struct {                                                                                                 \
        __uint(type, map_type);                                                                              \
        __uint(max_entries, entries);                                                                        \
        __uint(map_flags, flags);                                                                            \
        __uint(key_size, sizeof(key_type));                                                                  \
        __uint(value_size, sizeof(value_type));                                                              \
    } name SEC(".maps") /* NOLINT(bugprone-macro-parentheses): a declarator */

/* The worker sizes those with one entry. */
MAP(cpus, BPF_MAP_TYPE_ARRAY, 1, __u32, struct cpu_state, BPF_F_MMAPABLE);
MAP(threads, BPF_MAP_TYPE_HASH, 1, __u32, struct thread, 0);
MAP(processes, BPF_MAP_TYPE_HASH, 16384, __u32, struct process_entry, 0);
MAP(excluded_names, BPF_MAP_TYPE_HASH, 4096, char[COMM_SIZE], bool, 0);
MAP(spaces, BPF_MAP_TYPE_HASH, 16384, __u32, struct space_entry, BPF_F_NO_PREALLOC);

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 4096);
} records SEC(".maps");

static const struct thread blank_thread;

static __always_inline __s64 now(void)
{
    return (__s64)bpf_ktime_get_ns();
}

static __always_inline struct cpu_state *cpu_at(__u32 index)
{
    return bpf_map_lookup_elem(&cpus, &index);
}

static __always_inline struct cpu_state *cpu_here(void)
{
    return cpu_at(bpf_get_smp_processor_id());
}

static __always_inline struct thread *thread_find(__u32 tid)
{
    return tid ? bpf_map_lookup_elem(&threads, &tid) : NULL;
}

/* At the system call, fault or interrupt by which the task entered the kernel. */
static __always_inline struct whereabouts task_whereabouts(struct task_struct *task)
{
    const struct pt_regs *regs = user_regs(task);
    return (struct whereabouts){task_tid(task), REGS_IP(regs), REGS_SP(regs)};
}

static __always_inline void count_lost(bool record)
{
    struct cpu_state *cpu = cpu_here();
    if (cpu)
        __sync_fetch_and_add(record ? &cpu->counts.lost_records : &cpu->counts.lost_threads, 1);
}

/* The worker collects samples and calls in its own time; only urgent records wake it. */
static __always_inline bool emit(void *record, __u64 size, bool urgent)
{
    if (bpf_ringbuf_output(&records, record, size, urgent ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP) == 0)
        return true;
    count_lost(true);
    return false;
}

static __always_inline void emit_event(enum record_type type, __u32 pid, __u32 other)
{
    struct record record = {.type = type, .pid = pid, .tid = pid, .other = other};
    emit(&record, sizeof(record), !control.resting);
}

static __always_inline bool may_be_member(const struct task_struct *task)
{
    return maybe_member[task_pid(task) % FILTER_SIZE];
}

/* A daemon, a worker or one of their readers, also of another job. They meet the target at the kernel's locks
 * on its memory, and no work passes that way. Each of those programs has a name that begins alike. */
static __always_inline bool task_is_ours(const struct task_struct *task)
{
    static const char ours[] = "causald";
    const char *name = task->group_leader->comm;
    char differences = 0;
#pragma unroll
    for (__u32 i = 0; i < sizeof(ours) - 1; i++)
        differences |= name[i] ^ ours[i];
    return !differences;
}

static __always_inline struct process_entry *process_of(const struct task_struct *task)
{
    __u32 pid = task_pid(task);
    return pid ? bpf_map_lookup_elem(&processes, &pid) : NULL;
}

static __always_inline struct thread *thread_add(__u32 tid, __u32 role, __s64 paid, enum thread_state state)
{
    bpf_map_update_elem(&threads, &tid, &blank_thread, BPF_ANY);
    struct thread *thread = bpf_map_lookup_elem(&threads, &tid);
    if (!thread) {
        count_lost(false);
        return NULL;
    }
    thread_init(thread, role, paid, state);
    return thread;
}

/* NULL for an outsider. A thread that is older than the experiment joins when first seen, in `state`. */
static __always_inline struct thread *thread_of(const struct task_struct *task, enum thread_state state)
{
    if (!may_be_member(task))
        return NULL;
    __u32 tid = task_tid(task);
    struct thread *thread = bpf_map_lookup_elem(&threads, &tid);
    if (thread)
        return thread;
    struct process_entry *process = process_of(task);
    return process ? thread_add(tid, process->role, global_paid(), state) : NULL;
}
