/* Excuses the time that a new thread and its creator wait for each other's CPU while another is idle.
 *
 * The scheduler places a new thread by load averages. A stall lowers its CPU's, where a real speedup of
 * the others would raise it, so trials would bring on placements that the faster program never sees.
 * Baselines are treated alike. */
#pragma once

#include "model/trials/thread.h"

SHARED void placement_wait(struct placement *placement, __s64 now_ns)
{
    const struct cpu_state *spare = placement->crowded ? cpu_at(placement->spare_cpu) : NULL;
    placement->open = spare != NULL;
    if (spare)
        placement->idle_ns = stopwatch_read(spare->idle_clock, now_ns);
}

/* Only one newborn at a time may count on a spare CPU. */
SHARED bool placement_may_begin(const struct thread *creator)
{
    const struct thread *elder = thread_find(creator->newborn_tid);
    return !elder || !elder->placement.open;
}

/* The newborn has been queued on its creator's CPU, though `spare_cpu` is idle. */
SHARED void placement_begin(struct thread *creator, struct thread *newborn, __u32 tid, __u32 spare_cpu,
                            __s64 now_ns)
{
    creator->newborn_tid = tid;
    creator->placement = newborn->placement = (struct placement){.crowded = true, .spare_cpu = spare_cpu};
    placement_wait(&newborn->placement, now_ns);
}

SHARED void placement_end(struct placement *placement, __s64 now_ns)
{
    const struct cpu_state *spare = placement->open ? cpu_at(placement->spare_cpu) : NULL;
    if (spare)
        placement->excused_ns = max_s64(stopwatch_read(spare->idle_clock, now_ns) - placement->idle_ns, 0);
    placement->open = false;
}

/* What its newborn waits for from now on is none of this thread's doing. */
SHARED void placement_sleep(struct thread *thread, __s64 now_ns)
{
    struct thread *newborn = thread_find(thread->newborn_tid);
    if (newborn) {
        placement_end(&newborn->placement, now_ns);
        newborn->placement.crowded = false;
    }
    thread->newborn_tid = 0;
    thread->placement.crowded = false;
}

/* At a thread's switch-in: the time to excuse besides `held_ns`, which a brake has taken. */
SHARED __s64 placement_take(struct cpu_state *cpu, __u32 index, struct thread *thread, __s64 held_ns,
                            __s64 now_ns)
{
    placement_end(&thread->placement, now_ns);
    __s64 excused_ns = max_s64(thread->placement.excused_ns - held_ns, 0);
    thread->placement.excused_ns = 0;
    thread->placement.crowded &= thread->ready_cpu == index;
    cpu->counts.misplaced_ns += excused_ns;
    return excused_ns;
}
