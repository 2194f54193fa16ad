/* The bounds on what an experiment may cost. */
#include "model/trials/pacer.h"
#include "model/trials/stall.h"
#include "model/trials/theft.h"

#include <criterion/criterion.h>

#define TRIALS 400

Test(pacer, no_ten_seconds_lose_more_than_the_budget)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int budget_pct = 2; budget_pct < 30; budget_pct += 3) {
        struct pacer pacer;
        pacer_init(&pacer, budget_pct);
        pacer.standing_pct = 1;
        int64_t now = 0, starts[TRIALS], ends[TRIALS], delays[TRIALS], total = 0;
        for (int i = 0; i < TRIALS; i++) {
            unsigned speedup = g_rand_int_range(random, 1, 101);
            int64_t wanted = MIN(200 * NS_PER_MS, pacer_longest_ns(&pacer, speedup));
            starts[i] = pacer_start_ns(&pacer, speedup, wanted, now);
            int64_t allowed = pacer_allowed_ns(&pacer, speedup, starts[i]);
            cr_assert_geq(allowed + 100, wanted);
            /* Some trials are lengthened for want of progress events. */
            int64_t length = MIN(i % 7 ? wanted : 10 * wanted, allowed);
            now = ends[i] = starts[i] + length;
            total += delays[i] = length * speedup / 100;
            pacer_spend(&pacer, delays[i], now);
        }
        for (int first = 0; first < TRIALS; first++) {
            int64_t lost = 0;
            for (int i = first; i < TRIALS && starts[i] < ends[first] + PACER_WINDOW_NS; i++)
                lost += delays[i];
            cr_assert_leq(lost, (budget_pct - 1) * PACER_WINDOW_NS / 100);
        }
        cr_expect_gt(total * 100, (budget_pct - 1) * now / 2, "it leaves most of %d%% unused", budget_pct);
        pacer_clear(&pacer);
    }
}

Test(stall_cap, a_brake_that_is_always_wanted_holds_its_share_and_no_more)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    struct cpu_state cpu = {0};
    struct stall brake = {.cpu = &cpu};
    int64_t start = 1000 * NS_PER_S, now = start, held = 0;
    while (now - start < 2 * NS_PER_S) {
        int64_t stall = g_rand_int_range(random, 1000, 2000000);
        cpu.stall_since_ns = now;
        stall_ends(&brake, now + stall / 2, now + stall);
        now = MAX(now + stall, cpu.capped_until_ns);
        held += stall;
        cr_assert_leq(held, (now - start + STALL_CAP_BURST_NS) * STALL_CAP_PCT / 100 + 1000);
    }
    cr_expect_gt(held, (now - start) * (STALL_CAP_PCT - 1) / 100);
}

Test(theft, a_burst_is_unusual_and_a_steady_loss_is_not)
{
    struct theft quiet = {0}, crowded = {0};
    for (int i = 0; i < 20; i++) {
        cr_expect_not(theft_is_unusual(&quiet, i % 2 ? NS_PER_MS : 0, 100 * NS_PER_MS, 100 * NS_PER_MS));
        cr_expect_not(theft_is_unusual(&crowded, (10 + i % 5) * NS_PER_MS, 100 * NS_PER_MS, 100 * NS_PER_MS));
    }
    for (int i = 0; i < 20; i++)
        cr_expect(theft_is_unusual(&quiet, 12 * NS_PER_MS, 100 * NS_PER_MS, 100 * NS_PER_MS));
    cr_expect_not(theft_is_unusual(&quiet, 12 * NS_PER_MS, 100 * NS_PER_MS, 100 * NS_PER_MS),
                  "half are kept");
    cr_expect(theft_is_unusual(&crowded, 90 * NS_PER_MS, 20 * NS_PER_MS, 100 * NS_PER_MS));
}

#define READING_NS (100 * NS_PER_MS)

/* Sampling and probes take `pct` for that long, or until the pacer is overdrawn. Returns the time then. */
static int64_t stand(struct pacer *pacer, int64_t now, int64_t length_ns, double pct)
{
    for (int64_t end = now + length_ns; now < end && !pacer->overdrawn; now += READING_NS)
        pacer_stand(pacer, (int64_t)(pct / 100 * READING_NS), now, now + READING_NS);
    return now;
}

Test(pacer, a_probe_that_turns_hot_overdraws_at_once_however_long_it_was_quiet)
{
    struct pacer pacer;
    pacer_init(&pacer, 10);
    int64_t quiet_end = stand(&pacer, 0, 600 * NS_PER_S, 1);
    cr_expect_not(pacer.overdrawn);
    cr_expect_eq(stand(&pacer, quiet_end, 600 * NS_PER_S, 50) - quiet_end, 2 * READING_NS);
    cr_expect(pacer.overdrawn);
    pacer_clear(&pacer);
}

Test(pacer, trials_leave_room_for_the_dearest_second_of_the_last_ten)
{
    struct pacer pacer;
    pacer_init(&pacer, 10);
    int64_t now = stand(&pacer, stand(&pacer, 0, NS_PER_S, 8), 9 * NS_PER_S, 1);
    cr_expect_float_eq(pacer_longest_ns(&pacer, 100), 200 * NS_PER_MS, 1000);
    stand(&pacer, now, 2 * NS_PER_S, 1);
    cr_expect_float_eq(pacer_longest_ns(&pacer, 100), 900 * NS_PER_MS, 1000);
    cr_expect_not(pacer.overdrawn);
    pacer_clear(&pacer);
}

Test(pacer, a_dear_first_moment_holds_trials_back_but_does_not_overdraw)
{
    struct pacer pacer;
    pacer_init(&pacer, 3);
    int64_t now = stand(&pacer, 0, READING_NS, 10);
    cr_expect_eq(pacer_longest_ns(&pacer, 100), 0);
    stand(&pacer, now, NS_PER_S, 0);
    cr_expect_float_eq(pacer_longest_ns(&pacer, 100), 200 * NS_PER_MS, 1000);
    cr_expect_not(pacer.overdrawn);
    pacer_clear(&pacer);
}
