/* The planner steers a simulated experiment, and the report reads its profile. */
#include "model/trials/planner.h"
#include "tests/unit/report/support.h"

#define LOCATIONS 6
#define TRIAL_NS 2e8

/* Near ties, unequal noise, a gain beyond its delay, a phase and pauses: all that could part two estimators.
 */
static struct measurement measure(const struct plan_trial *trial, GRand *random, double pace)
{
    double speedup = trial->speedup_pct / 100.0, place = trial->speedup_pct ? trial->location : 0;
    double gain = (0.2 + 0.01 * place) * speedup, noise = 0.01 + 0.005 * place;
    double virtual_ns = round(TRIAL_NS * pace * (1 - gain + noise * sim_normal(random)));
    virtual_ns += g_rand_double(random) < 0.02 ? 3e9 : 0;
    float delay_ns = (float)round(TRIAL_NS * speedup * (place == 4 ? 0.1 : 0.4));
    return (struct measurement){.count = 200,
                                .virtual_ns = virtual_ns,
                                .real_ns = (float)virtual_ns + delay_ns,
                                .delay_ns = delay_ns,
                                .samples = 200,
                                .hits = place == 5 ? 100 : 30};
}

static void write_trial(GString *text, int block, const struct plan_trial *trial)
{
    const struct measurement *is = &trial->measured;
    g_string_append_printf(
        text,
        "{'type':'trial','block':%d,'location':%u,'speedup':%u,'real_ns':%.0f,'delay_ns':%.0f,"
        "'samples':%.0f,'hits':%.0f,'points':[{'id':0,'count':%.0f,'virtual_ns':%.0f}]}\n",
        block, trial->location, trial->speedup_pct, is->real_ns, is->delay_ns, is->samples, is->hits,
        is->count, is->virtual_ns);
}

static uint32_t reported_leader(const char *text)
{
    g_autofree char *json = g_strdelimit(g_strdup(text), "'", '"');
    auto_profile profile = profile_new();
    struct error error;
    cr_assert_eq(read_bytes(profile, json, strlen(json), &error), 0);
    auto_analysis analysis = analysis_new(profile);
    const struct result *leader = analysis_leader(analysis, profile->points.rows->pdata[0]);
    return leader && leader->common.low > 0 ? leader->location->index : PLAN_BASELINE;
}

Test(agreement, the_planner_and_the_report_have_one_leader_after_every_block)
{
    unsigned changes = 0, seeds = 12;
    for (uint32_t seed = 0; seed < seeds; seed++) {
        char *only[] = {seed % 2 ? "named" : NULL, NULL};
        struct planner *planner = planner_new(&(struct options){.only = only, .duration_ns = NS_PER_S}, seed);
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        struct sim sim = {0};
        for (uint32_t i = 0; i < LOCATIONS; i++) {
            sim.locations[i] =
                (struct sim_location){(const char *[]){"a", "b", "c", "d", "e", "f"}[i], .share = 15};
            planner_offer(planner, i, 0.4, 15);
        }
        g_autofree char *start = sim_profile(&sim);
        g_autoptr(GString) text = g_string_new(start);
        uint32_t last = PLAN_BASELINE;
        struct plan_block block;
        for (int number = 0; number < 25 && planner_next(planner, &block); number++) {
            double pace = exp(0.1 * sim_normal(random));
            for (size_t i = 0; i < block.count; i++) {
                block.trials[i].measured = measure(&block.trials[i], random, pace);
                write_trial(text, number, &block.trials[i]);
            }
            planner_record(planner, &block);
            bool sure;
            uint32_t leader = planner_leader(planner, &sure);
            cr_assert_eq(leader, reported_leader(text->str), "seed %u, block %d", seed, number);
            changes += leader != last;
            last = leader;
        }
        planner_free(planner);
    }
    cr_expect_gt(changes, 2 * seeds, "the lead was hardly contested");
}
