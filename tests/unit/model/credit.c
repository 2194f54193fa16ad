/* Seeded properties of the arithmetic that BPF runs. */
#include "model/trials/clock.h"

#include <criterion/criterion.h>
#include <glib.h>
#include <math.h>

#define CASES 20000
#define PERIOD_NS 1000000

static __s64 some(GRand *random)
{
    return g_rand_int_range(random, 0, 5000000);
}

Test(credit, follow_takes_the_later_virtual_clock)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < CASES; i++) {
        __s64 source = some(random), base = some(random), since = some(random), now = since + some(random);
        cr_assert_eq(now - follow(source, base, since, now), MAX(now - source, since - base));
    }
}

Test(credit, a_wake_up_never_sets_a_clock_back)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int i = 0; i < CASES; i++) {
        struct clock clock = {.paid = some(random), .since_ns = some(random)};
        __s64 asleep = clock.since_ns - clock.paid, source = some(random);
        __s64 waking = clock.since_ns + some(random), now = waking + some(random) / 100;
        clock_wake(&clock, source, waking, now);
        /* It pays for being woken only if it would have slept. */
        cr_assert_eq(now - clock.paid, waking - source < asleep ? asleep : now - source);
    }
}

Test(credit, a_brake_moves_no_virtual_clock)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int i = 0; i < CASES; i++) {
        struct clock clock = {.paid = some(random), .since_ns = some(random)};
        __s64 before = clock.since_ns - clock.paid, held = some(random), now = clock.since_ns + held;
        clock_dispatch(
            &clock, &(struct dispatch){.held_ns = held, .cpu_paid = some(random), .cpu_left_ns = now}, now);
        cr_assert_eq(now - clock.paid, before);
    }
}

Test(credit, the_cpu_edge_only_raises_and_no_further_than_the_wait)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    for (int i = 0; i < CASES; i++) {
        struct clock clock = {.paid = some(random), .since_ns = some(random)}, before = clock;
        struct dispatch cpu = {
            .held_ns = some(random) - 1000000, .cpu_paid = some(random), .cpu_left_ns = some(random)};
        __s64 waited = some(random);
        clock_dispatch(&clock, &cpu, before.since_ns + waited);
        cr_assert(clock.paid >= before.paid && clock.paid <= before.paid + waited);
    }
}

Test(credit, waiting_behind_an_outsider_earns_nothing)
{
    struct clock clock = {.paid = 100, .since_ns = 5000};
    clock_dispatch(&clock, &(struct dispatch){.cpu_paid = 900, .cpu_left_ns = 4999}, 9000);
    cr_assert_eq(clock.paid, 100);
    clock = (struct clock){.paid = 100, .since_ns = 5000};
    clock_dispatch(&clock, &(struct dispatch){.cpu_paid = 900, .cpu_left_ns = 9000}, 9000);
    cr_assert_eq(clock.paid, 900);
}

Test(credit, global_follows_earnings_but_not_a_small_overshoot)
{
    cr_assert_eq(clock_global(1000, 1500, 500), 1500);
    cr_assert_eq(clock_global(1000, 900, 500), 1000);
    cr_assert_eq(clock_global(1000, 1000 + SURPLUS_NS, 0), 1000);
    cr_assert_eq(clock_global(1000, 1007 + SURPLUS_NS, 0), 1007);
    cr_assert_eq(clock_global(1000, 5000, 300), 1300);
}

Test(credit, the_profilers_own_time_is_paid_exactly_once)
{
    struct clock clock = {.rate = SHARE_ONE / 4};
    clock_run(&clock, 20000);
    clock_excuse(&clock, 20000);
    cr_assert_eq(clock.paid, 20000);
}

Test(credit, a_stopwatch_sums_its_spells)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    __s64 word = 0, now = 1000000000000, total = 0;
    for (int i = 0; i < CASES; i++) {
        now += some(random);
        cr_assert_eq(stopwatch_read(word, now), total);
        word = stopwatch_start(word, now);
        __s64 stall = some(random);
        cr_assert_eq(stopwatch_read(word, now + stall / 2), total + stall / 2);
        word = stopwatch_stop(word, now += stall);
        total += stall;
    }
}

Test(credit, earnings_add_up_to_the_time_in_the_location_however_long_the_segments)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(6);
    for (__u64 age_ns = 10000; age_ns <= 100000000; age_ns *= 10) {
        for (int percent = 0; percent <= 100; percent += 20) {
            struct share share = {0};
            __s64 earned_ns = 0, true_ns = 0;
            for (int i = 0; i < CASES; i++) {
                bool hit = g_rand_int_range(random, 0, 100) < percent;
                true_ns += hit ? PERIOD_NS : 0;
                earned_ns +=
                    scale(PERIOD_NS, share.value, SHARE_ONE) + share_correction_ns(&share, hit, PERIOD_NS);
                share_learn(&share, hit, age_ns, PERIOD_NS);
            }
            cr_assert_lt(fabs((double)(earned_ns - true_ns)) / CASES / PERIOD_NS, 0.003, "age %llu, %d%%",
                         age_ns, percent);
        }
    }
}
