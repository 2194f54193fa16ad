/* The few kernel types in use, relocated by CO-RE. Those that depend on the processor are in processor.h. */
#pragma once

#include "causald/maps.h"

#include <linux/bpf.h>
#include <linux/types.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define CPUS_MAX 8192
#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_STOPPED 0x4
#define TASK_TRACED 0x8
#define TASK_DEAD 0x80
#define PF_KTHREAD 0x00200000
#define SCHED_FIFO 1
#define SCHED_RR 2
#define SCHED_DEADLINE 6
#define TIMER_SOFTIRQ 1
#define NET_RX_SOFTIRQ 3
#define PIDTYPE_TGID 1

struct upid {
    __u32 nr;
    __u64 ns;
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct {
    int counter;
} atomic_t;

struct pid {
    unsigned int level;
    struct upid numbers[1];
};

struct signal_struct {
    atomic_t live;
    struct pid *pids[4];
};

struct path {
    struct vfsmount *mnt;
    struct dentry *dentry;
};

struct super_block {
    __u32 s_dev;
};

struct inode {
    unsigned short i_mode;
    struct super_block *i_sb;
    unsigned long i_ino;
};

struct file {
    struct path f_path;
    struct inode *f_inode;
    void *private_data;
};

struct mm_struct {
    unsigned long exec_vm, start_stack;
    struct file *exe_file;
};

struct perf_event_attr {
    __u64 sig_data;
};

struct perf_event {
    struct perf_event_attr attr;
};

struct bpf_perf_event_data_kern {
    struct perf_event *event;
};

struct hrtimer {
    __s64 _softexpires;
};

struct cpumask;

typedef struct {
    __u32 val;
} kuid_t, kgid_t;

struct cred {
    kuid_t uid, suid, euid;
    kgid_t gid, sgid, egid;
    struct {
        __u64 val;
    } cap_permitted;
};

struct task_struct {
    unsigned int flags, policy, ptrace;
    struct task_struct *parent; /* while it is traced, the tracer */
    struct task_struct *group_leader;
    unsigned in_execve : 1, frozen : 1;
    const struct cred *real_cred;
    int pid, tgid;
    struct pid *thread_pid;
    char comm[16];
    __u64 start_time, default_timer_slack_ns;
    const struct cpumask *cpus_ptr;
    struct mm_struct *mm;
    struct signal_struct *signal;
};

#pragma clang attribute pop

struct bpf_perf_event_data;
struct pt_regs;

/* The members that each processor's header adds. */
#define TASK_PROCESSOR(task) ((const struct task_struct___processor *)(task))

/* A function on a user stack. */
struct frame {
    __u64 ip, sp, fp;
    bool sp_is_bound; /* the true one may be higher */
};

/* Where it keeps its caller's registers: at offsets from the CFA, or with 0 still in their registers. */
struct frame_layout {
    bool known, cfa_is_bound;
    __u64 cfa;
    __s64 fp_offset, return_offset;
};

static __always_inline bool address_in_kernel(__u64 address)
{
    return (__s64)address < 0;
}

static __always_inline struct pt_regs *user_regs(struct task_struct *task)
{
    return (struct pt_regs *)bpf_task_pt_regs(task);
}

static __always_inline bool task_in_exec(const struct task_struct *task)
{
    return BPF_CORE_READ_BITFIELD_PROBED(task, in_execve);
}

/* By a signal, a debugger or its cgroup's freezer, as it leaves a CPU in `state`. */
static __always_inline bool task_is_stopped(const struct task_struct *task, __u32 state)
{
    return state & (TASK_STOPPED | TASK_TRACED) || BPF_CORE_READ_BITFIELD_PROBED(task, frozen);
}

/* It runs as that user and group alone, and has no capability. */
static __always_inline bool task_belongs_to(const struct task_struct *task, __u32 uid, __u32 gid)
{
    const struct cred *cred = task->real_cred;
    __u64 capabilities;
    bpf_core_read(&capabilities, sizeof(capabilities), &cred->cap_permitted);
    return cred->uid.val == uid && cred->suid.val == uid && cred->euid.val == uid && cred->gid.val == gid &&
           cred->sgid.val == gid && cred->egid.val == gid && !capabilities;
}

static __always_inline bool task_may_use(const struct task_struct *task, __u32 cpu)
{
    __u64 word;
    bpf_probe_read_kernel(&word, sizeof(word), (const __u64 *)task->cpus_ptr + cpu / 64);
    return word >> cpu % 64 & 1;
}

/* 0 if the page is absent. */
static __always_inline __u64 user_word(__u64 address)
{
    __u64 word;
    bpf_probe_read_user(&word, sizeof(word), (const void *)address);
    return word;
}
