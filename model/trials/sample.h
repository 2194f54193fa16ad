/* What a sample stands for, and what it earns and teaches. */
#pragma once

#include "model/spin.h"
#include "model/trials/running.h"

/* Returns whether it fell on the CPU's brake, and so stands for nothing. */
SHARED bool sample_hits_brake(struct cpu_state *cpu, __u32 tid)
{
    if (!tid || tid != cpu->brake_tid)
        return false;
    cpu->ticked_ns = 0; /* the gap that this leaves is no theft */
    return true;
}

/* A busy CPU takes a sample late only when the hypervisor has run something else. */
SHARED void sample_note_theft(struct cpu_state *cpu, bool in_target, __s64 now_ns)
{
    __s64 busy_ns = cpu_busy_ns(cpu, now_ns);
    __s64 period_ns = (__s64)control.period_ns, late_ns = busy_ns - cpu->busy_ns - period_ns;
    bool in_use = in_target || cpu->ticked_ns - cpu->left_ns < control.lately_ns;
    if (cpu->ticked_ns && in_use && late_ns * SAMPLE_LATE_PARTS > period_ns)
        cpu->counts.stolen_ns += late_ns;
    cpu->ticked_ns = now_ns;
    cpu->busy_ns = busy_ns;
}

struct sample_facts {
    __s64 at_ns;
    union trial_word trial;
    bool hit;      /* in the trial's location */
    bool in_probe; /* whose time is excused by the probe, and so has no part in the share */
    bool spins;
};

SHARED void sample_earn(struct thread *thread, const struct sample_facts *sample)
{
    __u32 table = sample->trial.table;
    struct share share = share_of(thread, table);
    __s64 earned =
        scale(share_correction_ns(&share, sample->hit, control.period_ns), sample->trial.speedup_pct, 100);
    thread->clock.paid += earned;
    global_raise(thread->clock.paid, earned);

    __u64 age_ns = max_s64(sample->at_ns - thread->segment_ns, 0);
    share_teach(mix(thread->own_tag, table), sample->hit, age_ns);
    share_teach(mix(thread->common_tag, table), sample->hit, age_ns);
    rate_refresh(thread);
}

/* Time that a thread spins is time that it could have been held at no cost, so it pays its debts with that.
 * One that runs the location itself does not: it would follow the others first and then earn on top, though
 * they ran side by side. */
SHARED void sample_spend_spinning(struct thread *thread, const struct sample_facts *sample)
{
    __s64 period_ns = (__s64)control.period_ns;
    if (thread->spare_trial != sample->trial.word)
        thread->spare_ns = 0;
    thread->spare_trial = sample->trial.word;
    thread->spare_ns =
        min_s64(thread->spare_ns + (sample->spins ? period_ns : 0), SPIN_SPARE_PERIODS * period_ns);
    if (thread->clock.rate)
        return;
    __s64 credit = min_s64(max_s64(global_paid() - thread->clock.paid, 0), thread->spare_ns);
    thread->clock.paid += credit;
    thread->spare_ns -= credit;
}

/* `thread` has been settled up to the sample. */
SHARED void thread_is_sampled(struct thread *thread, const struct sample_facts *sample)
{
    if (!thread_earns(thread))
        thread->clock.rate = 0;
    else if (!sample->in_probe)
        sample_earn(thread, sample);
    if (thread_waits(thread))
        return;
    thread_excuse(thread, control.sample_cost_ns + now() - sample->at_ns);
    sample_spend_spinning(thread, sample);
}

/* After a sample has asked for the brake: the rest of its interrupt is excused, and must not count twice. */
SHARED void sample_asked_brake(struct cpu_state *cpu)
{
    cpu->asked_ns += control.sample_exit_ns;
}
