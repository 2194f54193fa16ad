/* Stands where BPF stands: it gives the model's rules a clock, CPUs, threads and shares. */
#pragma once

#include "model/trials/edges.h"
#include "model/trials/probed.h"
#include "model/trials/sample.h"
#include "model/trials/stall.h"

#define US MICROSECONDS
#define MS MILLISECONDS
#define MACHINE_CPUS 256
#define MACHINE_THREADS 300 /* ids count from 1, and brakes' follow */
#define MACHINE_SHARES 65536
#define MACHINE_SP 8
#define MACHINE_START_NS (1000 * MS)

extern struct machine {
    __s64 now_ns;
    struct cpu_state cpus[MACHINE_CPUS];
    struct thread threads[MACHINE_THREADS];
    struct share shares[MACHINE_SHARES];
} machine;

/* All CPUs idle, all threads asleep, a period of 1 ms, nothing costs, and a trial at this speedup. */
void machine_reset(int speedup_pct);

/* The task `to` takes a CPU from the task `from`, which is at `ip`. */
void machine_switch(__u32 cpu, __u32 from, __u64 ip, bool runnable, __u32 to);

/* A sample of a running thread. Returns whether it asked for the brake. */
bool machine_sample(__u32 cpu, __u32 tid, bool hit, bool in_probe);

SHARED __s64 now(void)
{
    return machine.now_ns;
}

SHARED struct cpu_state *cpu_at(__u32 index)
{
    return &machine.cpus[index];
}

SHARED struct thread *thread_find(__u32 tid)
{
    return tid && tid < MACHINE_THREADS ? &machine.threads[tid] : NULL;
}

SHARED struct share *share_slot(__u32 tag)
{
    return &machine.shares[tag % MACHINE_SHARES];
}
