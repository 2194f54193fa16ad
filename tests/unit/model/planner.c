#include "model/trials/planner.h"

#include <criterion/criterion.h>
#include <math.h>

#define CANDIDATES 40
#define HOT_AND_USELESS 6
#define BEST 17

static double true_gain(uint32_t location, unsigned speedup_pct)
{
    return (location < HOT_AND_USELESS ? 0 : location == BEST ? 0.12 : 0.026) * speedup_pct;
}

static void measure(struct plan_block *block, GRand *random, unsigned *trials)
{
    unsigned baselines = 0;
    for (struct plan_trial *trial = block->trials; trial < block->trials + block->count; trial++) {
        bool baseline = trial->location == PLAN_BASELINE;
        baselines += baseline;
        trial->measured.count = 50;
        trial->measured.delay_ns = NAN;
        trial->measured.virtual_ns = 100 - (baseline ? 0 : true_gain(trial->location, trial->speedup_pct)) +
                                     g_rand_double_range(random, -3, 3);
        if (!baseline)
            trials[trial->location]++;
    }
    cr_assert_eq(baselines, 1);
}

Test(planner, finds_the_best_of_forty_and_spends_most_on_it)
{
    for (uint32_t seed = 0; seed < 10; seed++) {
        auto_options options;
        options_init(&options);
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        struct planner *planner = planner_new(&options, seed);
        for (uint32_t location = 0; location < CANDIDATES; location++)
            planner_offer(planner, location,
                          location < HOT_AND_USELESS ? 0.14
                          : location == BEST         ? 0.12
                                                     : 0.026,
                          0);
        planner_offer(planner, CANDIDATES, 0.001, 0);
        unsigned trials[CANDIDATES + 1] = {0};
        struct plan_block block;
        for (int blocks = 0; blocks < 60; blocks++) {
            cr_assert(planner_next(planner, &block));
            measure(&block, random, trials);
            planner_record(planner, &block);
        }
        bool sure;
        cr_expect_eq(planner_leader(planner, &sure), BEST, "seed %u", seed);
        cr_expect(sure, "seed %u", seed);
        for (uint32_t location = 0; location < CANDIDATES; location++)
            cr_expect(location == BEST || (trials[location] >= 3 && trials[location] * 3 < trials[BEST]),
                      "seed %u: %u has %u", seed, location, trials[location]);
        cr_expect_eq(trials[CANDIDATES], 0, "code that cannot matter was tried");
        planner_free(planner);
    }
}

Test(planner, tries_named_locations_alike_in_shuffled_blocks)
{
    char *only[] = {"a", NULL};
    struct options options = {
        .only = only, .speedups = {20, 50}, .speedup_count = 2, .duration_ns = NS_PER_S};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct planner *planner = planner_new(&options, 1);
    struct plan_block block;
    cr_assert_not(planner_next(planner, &block));
    planner_offer(planner, 0, 0, 0);
    planner_offer(planner, 1, 1, 0);
    unsigned trials[2] = {0}, baseline_first = 0;
    for (int blocks = 0; blocks < 200; blocks++) {
        cr_assert(planner_next(planner, &block) && block.count == 5);
        baseline_first += block.trials[0].location == PLAN_BASELINE;
        measure(&block, random, trials);
    }
    cr_expect(trials[0] == 400 && trials[1] == 400);
    cr_expect(baseline_first > 20 && baseline_first < 60);
    planner_free(planner);
}

Test(planner, is_not_sure_of_a_tie)
{
    auto_options options;
    options_init(&options);
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    struct planner *planner = planner_new(&options, 2);
    planner_offer(planner, 10, 0.5, 0);
    planner_offer(planner, 11, 0.5, 0);
    unsigned trials[CANDIDATES] = {0};
    struct plan_block block;
    for (int blocks = 0; blocks < 30 && planner_next(planner, &block); blocks++) {
        measure(&block, random, trials);
        planner_record(planner, &block);
    }
    bool sure;
    planner_leader(planner, &sure);
    cr_expect_not(sure);
    planner_free(planner);
}
