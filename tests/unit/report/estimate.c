#include "tests/unit/report/support.h"

Test(estimate, t_quantiles_match_the_tables)
{
    const double table[][2] = {{1, 12.706}, {2, 4.303},  {2.5, 3.575}, {5, 2.571},
                               {6, 2.447},  {10, 2.228}, {30, 2.042}};
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
        cr_expect_float_eq(estimate_t95(table[i][0]), table[i][1], table[i][1] / 100);
}

Test(estimate, equal_baselines_give_the_textbook_interval)
{
    const struct estimate_pair pairs[] = {{70, 10, 100, 10}, {80, 10, 100, 10}, {90, 10, 100, 10}};
    struct estimate estimate = estimate_gain(pairs, 3);
    cr_expect_float_eq(estimate.gain, 20, 1e-9);
    cr_expect_float_eq(estimate.low, 20 - 4.303 * 10 / sqrt(3), 1e-6);
    cr_expect_float_eq(estimate.high, 20 + 4.303 * 10 / sqrt(3), 1e-6);
    cr_expect(isnan(estimate_gain(pairs, 2).low));
    cr_expect(isnan(estimate_gain(pairs, 0).gain));
}

Test(estimate, drift_between_blocks_cancels)
{
    const struct estimate_pair pairs[] = {{80, 10, 100, 10}, {160, 10, 200, 10}, {400, 10, 500, 10}};
    struct estimate estimate = estimate_gain(pairs, 3);
    cr_expect_float_eq(estimate.low, 20, 1e-6);
    cr_expect_float_eq(estimate.high, 20, 1e-6);
}

Test(estimate, time_without_progress_counts)
{
    const struct estimate_pair pairs[] = {{50, 0, 100, 10}, {50, 20, 100, 0}, {50, 10, 100, 20}};
    cr_expect_float_eq(estimate_gain(pairs, 3).gain, 50, 1e-9);
    cr_expect(isnan(estimate_gain(pairs, 1).gain));
}

/* How often, in percent, the interval of a whole simulated profile holds its true gain. */
static double coverage(struct sim sim, unsigned rounds, double truth)
{
    unsigned held = 0;
    for (sim.seed = 0; sim.seed < rounds; sim.seed++) {
        g_autofree char *text = sim_profile(&sim);
        auto_profile profile = profile_new();
        struct error error;
        cr_assert_eq(read_bytes(profile, text, strlen(text), &error), 0);
        auto_analysis analysis = analysis_new(profile);
        struct estimate gain = ((struct result *)analysis->results->pdata[0])->common;
        held += gain.low <= truth && truth <= gain.high;
    }
    return 100.0 * held / rounds;
}

static void expect_coverage(const char *name, double percent)
{
    cr_log_info("%s: %.1f%%", name, percent);
    cr_expect(percent >= 92 && percent <= 98, "%s: %.1f%%", name, percent);
}

Test(coverage, with_noise_and_drift)
{
    struct sim sim = {.blocks = 3, .noise = 0.05, .drift = 0.2, .locations = {{"f", 0.6, .speedups = {50}}}};
    expect_coverage("3 blocks", coverage(sim, 1000, 30));
    sim.blocks = 12;
    expect_coverage("12 blocks", coverage(sim, 1000, 30));
}

Test(coverage, with_stolen_cpu)
{
    struct sim sim = {.blocks = 12,
                      .noise = 0.03,
                      .drift = 0.2,
                      .outliers = 0.05,
                      .locations = {{"f", 0.2, .speedups = {50}}}};
    expect_coverage("outliers", coverage(sim, 1000, 10));
}

Test(coverage, with_shared_baselines)
{
    struct sim sim = {
        .blocks = 5, .noise = 0.05, .drift = 0.2, .locations = {{"f", -0.2, .speedups = {50, 50, 50, 50}}}};
    expect_coverage("shared baselines", coverage(sim, 1000, -10));
    sim.blocks = 2;
    expect_coverage("in two blocks", coverage(sim, 1000, -10));
    sim.blocks = 1;
    expect_coverage("in one block", coverage(sim, 1000, -10));
}

Test(coverage, without_blocks)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    unsigned held = 0, rounds = 4000;
    for (unsigned round = 0; round < rounds; round++) {
        struct estimate_trial trials[5], baselines[20];
        for (size_t i = 0; i < G_N_ELEMENTS(trials); i++)
            trials[i] = (struct estimate_trial){70, 100 + 10 * sim_normal(random)};
        for (size_t i = 0; i < G_N_ELEMENTS(baselines); i++)
            baselines[i] = (struct estimate_trial){100, 100 + 10 * sim_normal(random)};
        struct estimate gain =
            estimate_gain_unpaired(trials, G_N_ELEMENTS(trials), baselines, G_N_ELEMENTS(baselines));
        held += gain.low <= 30 && 30 <= gain.high;
    }
    expect_coverage("unpaired", 100.0 * held / rounds);
}
