/* One test for each rule of trials that needs a machine. Each fails without its rule.
 *
 * To see what a rule buys, switch it off alone and run simulation.c. Those on segments and shares, and the
 * call and CPU edges, each prevent errors of 5 to 50 points. Those on the profiler's own time prevent up to
 * 3, and those on small debts only save stalls. Two more would buy nothing: weighing a sample by the time
 * since the last, and a call edge that only raises for a caller that was preempted. */
#include "tests/unit/model/machine.h"

#include <criterion/criterion.h>

enum {
    A = 1,
    B,
    C,
    OUTSIDER = 100000
};
enum {
    HERE = 16,
    THERE = 32
}; /* places in the code */

static const struct call_rule locking = {.credit = CREDIT_ALWAYS}, unlocking = {.releases = true};
static struct thread *const a = &machine.threads[A], *const b = &machine.threads[B];
static struct cpu_state *const cpu = &machine.cpus[0];

static void pass(__s64 time_ns)
{
    machine.now_ns += time_ns;
}

static void queue(__u32 tid, __u32 index)
{
    thread_wakes(thread_find(tid), index, cpu_at(index), false, now());
}

/* A runs on CPU 0 from HERE, and B on CPU 1 from THERE, in a trial at 50%. */
static void two_run(void)
{
    machine_reset(50);
    for (__u32 tid = A; tid <= B; tid++) {
        segment_begin(thread_find(tid), tid, tid == A ? HERE : THERE, 0, 0);
        queue(tid, tid - A);
        machine_switch(tid - A, 0, 0, true, tid);
    }
}

TestSuite(rules, .init = two_run);

/* Samples a thread in short segments that begin at `ip`. */
static void teach(__u32 tid, __u64 ip, bool hit)
{
    for (int i = 0; i < 2 * SHARE_KNOWN_PERIODS; i++) {
        pass(MS);
        segment_begin(thread_find(tid), tid, ip, 0, now());
        machine_sample(tid - A, tid, hit, false);
    }
}

/* What it earns by running for 100 us from now, unsampled. */
static __s64 earnings(struct thread *thread)
{
    thread_settle(thread, now());
    __s64 before = thread->clock.paid;
    pass(100 * US);
    thread_settle(thread, now());
    return thread->clock.paid - before;
}

static __s64 sample_earnings(bool hit)
{
    thread_settle(a, now());
    __s64 before = a->clock.paid;
    machine_sample(0, A, hit, false);
    return a->clock.paid - before;
}

static void b_earns(__s64 delay_ns)
{
    global.paid = b->clock.paid += delay_ns;
}

static void brake_a(void)
{
    cr_assert(brake_is_asked(cpu_at(0), a, false));
    machine_switch(0, A, 0, true, cpu->brake_tid);
}

/* Earning */

Test(rules, a_segment_earns_by_its_share_without_a_sample)
{
    teach(A, HERE, true);
    cr_expect_eq(earnings(a), 50 * US);
}

Test(rules, threads_that_start_from_one_place_keep_their_own_shares)
{
    teach(A, HERE, true);
    teach(B, HERE, false);
    segment_begin(a, A, HERE, 0, now());
    cr_expect_eq(earnings(a), 50 * US);
    cr_expect_eq(earnings(b), 0);
}

Test(rules, a_thread_without_samples_takes_the_share_of_the_others)
{
    teach(A, HERE, true);
    segment_begin(b, B, HERE, 0, now());
    cr_expect_eq(earnings(b), 50 * US);
}

Test(rules, while_a_share_is_unknown_a_sample_earns_in_full)
{
    pass(MS);
    cr_expect_eq(sample_earnings(true), MS / 2);
}

Test(rules, a_sample_corrects_the_share_in_long_segments_only)
{
    teach(A, HERE, false);
    pass(MS);
    cr_expect_eq(sample_earnings(true), 0);
    for (int i = 0; i < 1000; i++) {
        pass(MS);
        machine_sample(0, A, false, false);
    }
    pass(MS);
    cr_expect_gt(sample_earnings(true), 495 * US);
}

Test(rules, waking_another_begins_a_segment)
{
    teach(A, HERE, true);
    thread_is_waking(thread_find(C), a, (struct whereabouts){A, THERE, 0}, now());
    cr_expect_eq(earnings(a), 0);
}

Test(rules, a_release_begins_a_segment)
{
    teach(A, HERE, true);
    call_begins(a, &unlocking, (struct whereabouts){A, THERE, 0}, now());
    cr_expect_eq(earnings(a), 0);
}

Test(rules, a_sample_in_a_probe_teaches_nothing)
{
    teach(A, HERE, true);
    pass(MS);
    machine_sample(0, A, false, true);
    cr_expect_eq(earnings(a), 50 * US);
}

Test(rules, a_late_sample_is_theft_only_on_a_busy_cpu)
{
    machine_sample(0, A, false, false);
    pass(500 * US);
    machine_switch(0, A, HERE, false, 0);
    pass(20 * MS);
    machine_sample(0, 0, false, false);
    pass(20 * MS);
    queue(A, 0);
    machine_switch(0, 0, 0, true, A);
    pass(500 * US);
    machine_sample(0, A, false, false);
    cr_expect_eq(cpu->counts.stolen_ns, 0);
    pass(5 * MS);
    machine_sample(0, A, false, false);
    cr_expect_eq(cpu->counts.stolen_ns, 4 * MS);
}

/* The profiler's own time */

Test(rules, samples_and_probes_count_as_paid)
{
    control.sample_cost_ns = 10 * US;
    cr_expect_eq(sample_earnings(false), 10 * US);
    cr_expect_eq(thread_progresses(b, 3 * US, now()), now() - 3 * US);
    control.probe_cost_ns = US;
    call_begins(b, &locking, (struct whereabouts){B, THERE, 8}, now());
    call_ends(b, &locking, NULL, 0, now());
    cr_expect_eq(b->clock.paid, 5 * US);
}

Test(rules, a_stall_counts_from_the_request_unless_the_brake_was_kept)
{
    for (__s64 coming_ns = 10 * US; coming_ns <= MS; coming_ns *= 100) {
        two_run();
        b_earns(MS);
        cr_assert(brake_is_asked(cpu_at(0), a, false));
        pass(coming_ns);
        machine_switch(0, A, 0, true, cpu->brake_tid);
        pass(200 * US);
        machine_switch(0, cpu->brake_tid, 0, false, A);
        cr_expect_eq(a->clock.paid, 200 * US + (coming_ns < MS ? coming_ns : 0));
    }
}

Test(rules, the_end_of_a_sample_is_not_paid_again_as_a_stall)
{
    control.sample_cost_ns = control.sample_exit_ns = 10 * US;
    b_earns(MS);
    cr_assert(machine_sample(0, A, false, false));
    pass(10 * US);
    machine_switch(0, A, 0, true, cpu->brake_tid);
    machine_switch(0, cpu->brake_tid, 0, false, A);
    cr_expect_eq(a->clock.paid, 10 * US);
}

/* Edges */

Test(rules, a_bystander_is_forgiven_its_sleep_and_a_partner_is_not)
{
    thread_progresses(a, 0, now());
    machine_switch(0, A, HERE, false, 0);
    b_earns(MS);
    queue(A, 0);
    queue(C, 0);
    cr_expect_eq(a->clock.paid, 0);
    cr_expect_eq(thread_find(C)->clock.paid, MS);
}

Test(rules, a_timer_that_lands_on_a_thread_is_not_its_doing)
{
    cr_expect_not(thread_woken_by_interrupt(thread_find(C), cpu));
    cpu->interrupt = IN_HRTIMER;
    cr_expect(thread_woken_by_interrupt(thread_find(C), cpu));
    cr_expect_eq(thread_find(C)->waker, WAKER_TIMER);
}

Test(rules, a_newborn_is_excused_the_wait_for_its_creator_while_a_cpu_idles)
{
    thread_queues(thread_find(C), 0, cpu, now());
    cr_assert(placement_may_begin(a));
    placement_begin(a, thread_find(C), C, 2, now());
    cr_expect_not(placement_may_begin(a), "two cannot count on one idle CPU");
    pass(300 * US);
    machine_switch(2, 0, 0, true, OUTSIDER);
    pass(MS);
    machine_switch(0, A, HERE, false, C);
    cr_expect_eq(thread_find(C)->clock.paid, 300 * US);
}

Test(rules, a_thread_that_moves_to_a_braked_cpu_is_credited_the_stall)
{
    b_earns(MS);
    brake_a();
    queue(C, 1);
    thread_find(C)->clock.paid = 0;
    pass(400 * US);
    machine_switch(0, cpu->brake_tid, 0, false, C);
    cr_expect_eq(thread_find(C)->clock.paid, 400 * US);
}

Test(rules, a_spinner_is_not_held_and_follows_the_releaser)
{
    call_begins(a, &locking, (struct whereabouts){A, HERE, 8}, now());
    pass(MS);
    b_earns(500 * US);
    cr_expect_not(brake_is_asked(cpu_at(0), a, false));
    struct release release = release_by(b, now());
    call_ends(a, &locking, &release, 0, now());
    cr_expect_eq(a->clock.paid, 500 * US);
    cr_expect_eq(a->call.record.credit_ns, 500 * US);
}

Test(rules, a_thread_that_is_never_held_makes_progress_by_the_global_clock)
{
    a->excluded = true;
    b_earns(MS);
    cr_expect_not(brake_is_asked(cpu_at(0), a, false));
    cr_expect_eq(thread_progresses(a, 0, now()), now() - MS);
}

Test(rules, debt_from_an_earlier_trial_is_forgiven)
{
    b_earns(MS);
    control.floor = global_paid();
    cr_expect_not(machine_sample(0, A, false, false));
}

/* Brakes */

Test(rules, a_debt_waits_until_it_is_worth_a_brake_and_a_sample)
{
    control.sample_cost_ns = 10 * US;
    b_earns(BRAKE_MIN_DEBT_NS + 10 * US - 1);
    cr_expect_not(brake_is_asked(cpu_at(0), a, false));
    b_earns(1);
    cr_expect(brake_is_asked(cpu_at(0), a, false));
}

Test(rules, baselines_brake_as_trials_do)
{
    control.trial = (union trial_word){.braking = true}.word;
    b_earns(MS);
    cr_expect(brake_is_asked(cpu_at(0), a, false));
}

Test(rules, only_a_long_stall_stops_the_sampling_clock)
{
    struct stall stall = {cpu, &control, &global.paid, 0};
    b_earns(BRAKE_PAUSES_SAMPLING_NS);
    brake_a();
    cr_expect_not(stall_pauses_sampling(&stall));
    b_earns(1);
    cr_expect(stall_pauses_sampling(&stall));
}

Test(rules, the_brake_lets_go_when_its_debtor_moves_away)
{
    struct stall stall = {cpu, &control, &global.paid, 0};
    b_earns(MS);
    brake_a();
    cr_expect(stall_goes_on(&stall, now(), now()));
    machine_switch(2, 0, 0, true, A);
    cr_expect_not(stall_goes_on(&stall, now(), now()));
}

/* Limits on harm */

Test(rules, a_stall_ends_at_its_limit_or_with_the_lease)
{
    struct stall stall = {cpu, &control, &global.paid, 0};
    b_earns(100 * MS);
    brake_a();
    cr_expect(stall_goes_on(&stall, now(), now() + BRAKE_MAX_STALL_NS - 1));
    cr_expect_not(stall_goes_on(&stall, now(), now() + BRAKE_MAX_STALL_NS));
    control.lease_ns = now();
    cr_expect_not(stall_goes_on(&stall, now(), now()));
}

Test(rules, no_brake_for_a_real_time_thread_past_the_cap_or_past_the_lease)
{
    b_earns(2 * DEBT_TOLERATED_NS);
    cr_expect_not(brake_is_asked(cpu_at(0), a, true));
    cpu->capped_until_ns = now() + 1;
    cr_expect_not(brake_is_asked(cpu_at(0), a, false));
    control.lease_ns = now();
    pass(1);
    cr_expect_not(brake_is_asked(cpu_at(0), a, false));
    cr_expect(cpu->counts.refused_cap == 1 && cpu->counts.refused_other == 2);
}

Test(rules, an_outsider_that_has_queued_behind_a_brake_gets_its_turn)
{
    b_earns(100 * MS);
    brake_a();
    outsider_queues(cpu);
    pass(OUTSIDER_PATIENCE_NS);
    machine_switch(0, cpu->brake_tid, 0, false, A);
    cr_expect_not(brake_is_asked(cpu_at(0), a, false));
    pass(OUTSIDER_BACKOFF_NS);
    cr_expect(brake_is_asked(cpu_at(0), a, false));
}

/* Returns B's debt after a sample of it, once A has run ahead by `ahead_ns`. */
static __s64 debt_after_sample(__s64 ahead_ns, bool spins)
{
    global.paid += ahead_ns;
    thread_is_sampled(b, &(struct sample_facts){.at_ns = now(), .trial = trial_now(), .spins = spins});
    return global.paid - b->clock.paid;
}

Test(rules, spinning_pays_debts_as_far_as_it_goes)
{
    cr_expect_eq(debt_after_sample(400 * US, false), 400 * US);
    cr_expect_eq(debt_after_sample(0, true), 0);
    cr_expect_eq(debt_after_sample(400 * US, false), 0);
    cr_expect_eq(debt_after_sample(400 * US, false), 200 * US);
}

Test(rules, spinning_is_saved_up_only_briefly)
{
    for (int i = 0; i < 100; i++)
        cr_assert_eq(debt_after_sample(0, true), 0);
    cr_expect_eq(debt_after_sample(50 * MS, false), (50 - SPIN_SPARE_PERIODS) * MS);
}

Test(rules, spinning_in_one_trial_pays_nothing_in_the_next)
{
    debt_after_sample(0, true);
    control.trial = (union trial_word){.table = TABLE_FIRST_LOCATION, .speedup_pct = 20}.word;
    cr_expect_eq(debt_after_sample(400 * US, false), 400 * US);
}

Test(rules, spinning_pays_nothing_for_a_thread_that_runs_the_location_too)
{
    teach(B, THERE, true);
    cr_expect_geq(debt_after_sample(400 * US, true), 400 * US);
}
