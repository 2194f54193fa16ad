/* When a CPU's brake is asked to hold a debtor, and how its time is counted. model/trials/stall.h is the
 * brake's own side. */
#pragma once

#include "model/trials/thread.h"

SHARED void outsider_queues(struct cpu_state *cpu)
{
    if (cpu->outsiders++ == 0)
        cpu->outsider_mark = stopwatch_read(cpu->brake_clock, stopwatch_runs(cpu->brake_clock) ? now() : 0);
}

/* The count misses migrations, so it starts afresh with each back-off and whenever the CPU idles. */
SHARED bool outsiders_need_cpu(struct cpu_state *cpu, __s64 now_ns)
{
    if (cpu->outsiders &&
        stopwatch_read(cpu->brake_clock, now_ns) - cpu->outsider_mark >= OUTSIDER_PATIENCE_NS) {
        cpu->outsiders = 0;
        cpu->backoff_until_ns = now_ns + OUTSIDER_BACKOFF_NS;
    }
    return now_ns < cpu->backoff_until_ns;
}

/* The count of the reason against a brake, or NULL. */
SHARED __u64 *brake_objection(struct cpu_state *cpu, bool real_time, __s64 now_ns)
{
    if (now_ns > control.lease_ns || !cpu->brake_tid || real_time)
        return &cpu->counts.refused_other;
    if (now_ns < cpu->capped_until_ns)
        return &cpu->counts.refused_cap;
    return outsiders_need_cpu(cpu, now_ns) ? &cpu->counts.refused_outsider : NULL;
}

/* If so, the machine must wake the brake. */
SHARED bool brake_is_asked(struct cpu_state *cpu, const struct thread *thread, bool real_time)
{
    __s64 debt = global_paid() - thread->clock.paid;
    union trial_word trial = trial_now();
    /* Baselines brake by the same rule as trials, since a stall costs a little more than it counts for. */
    if (!clock_debt_is_due(debt, (__s64)control.sample_cost_ns) || !trial.braking ||
        !thread_sampled(thread) || thread_waits(thread) || thread->launcher.throttled)
        return false;
    __s64 now_ns = now();
    __u64 *objection = brake_objection(cpu, real_time, now_ns);
    if (objection) {
        *objection += debt > DEBT_TOLERATED_NS;
        return false;
    }
    if (cpu->asked_ns && now_ns - cpu->asked_ns < BRAKE_MAX_STALL_NS)
        return false;
    cpu->asked_ns = now_ns;
    return true;
}

/* When the brake's time begins: summoning it is the profiler's doing too. */
SHARED __s64 brake_start_ns(const struct cpu_state *cpu, const struct thread *debtor, __s64 now_ns)
{
    if (!debtor || now_ns - cpu->asked_ns > BRAKE_ARRIVAL_NS)
        return now_ns;
    return min_s64(max_s64(cpu->asked_ns, debtor->clock.since_ns), now_ns);
}

/* `debtor` is the thread that it preempted, if any. */
SHARED void brake_arrives(struct cpu_state *cpu, const struct thread *debtor, __u32 tid, __s64 start_ns)
{
    cpu->debtor_tid = debtor && cpu->asked_ns && thread_sampled(debtor) ? tid : 0;
    if (debtor)
        cpu->debtor_clock = start_ns - debtor->clock.paid;
    cpu->asked_ns = 0;
    cpu->stall_since_ns = start_ns;
    cpu->brake_clock = stopwatch_start(cpu->brake_clock, start_ns);
    cpu->counts.brakes++;
}

SHARED void brake_leaves(struct cpu_state *cpu, __s64 now_ns)
{
    cpu->brake_clock = stopwatch_stop(cpu->brake_clock, now_ns);
    cpu->counts.brake_ns = stopwatch_read(cpu->brake_clock, now_ns);
    cpu->paid = min_s64(cpu->paid + now_ns - cpu->stall_since_ns, global_paid());
    cpu->left_ns = now_ns;
    cpu->debtor_tid = 0;
}
