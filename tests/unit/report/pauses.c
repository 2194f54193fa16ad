#include "analysis/comparison.h"
#include "tests/unit/report/support.h"

/* Blocks of a baseline and a trial at 50%, of a location that gains 10%. */
struct story {
    unsigned seed, blocks;
    unsigned slow[4];   /* trials, counted from 1, that take 3 s more */
    double burst_share; /* of the trials take ten times as long, busily */
    bool latency, coz;
};

static char *tell(const struct story *story)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(story->seed);
    GString *text = g_string_new(NULL);
    if (!story->coz)
        g_string_printf(text,
                        "{'type':'header','format':'causald-profile','version':1}\n"
                        "{'type':'point','id':0,'name':'done','kind':'%s'}\n"
                        "{'type':'location','id':0,'name':'f','kind':'function'}\n",
                        story->latency ? "latency" : "throughput");
    double elapsed_ns = 0, held_ns = 0;
    for (unsigned i = 0; i < 2 * story->blocks; i++) {
        double work_ns =
            (g_rand_double(random) < story->burst_share ? 2e9 : 2e8) * (1 + 0.02 * sim_normal(random));
        double virtual_ns = work_ns * (i % 2 ? 0.9 : 1), delay_ns = i % 2 ? 0.3 * work_ns : 0;
        for (size_t j = 0; j < G_N_ELEMENTS(story->slow); j++)
            virtual_ns += story->slow[j] == i + 1 ? 3e9 : 0;
        elapsed_ns += virtual_ns + delay_ns;
        held_ns += delay_ns;
        if (story->coz)
            g_string_append_printf(text,
                                   "experiment\tselected=f\tspeedup=%.1f\tduration=%.0f\n"
                                   "throughput-point\tname=done\tdelta=100\n",
                                   i % 2 * 0.5, virtual_ns);
        else
            g_string_append_printf(
                text,
                "{'type':'trial','block':%u,'location':0,'speedup':%u,'real_ns':%.0f,'delay_ns':%.0f,"
                "'samples':%.0f,'points':[{'id':0,'count':100,'virtual_ns':%.0f}]}\n",
                i / 2, i % 2 * 50, virtual_ns + delay_ns, delay_ns, work_ns / 1e6, virtual_ns);
    }
    if (!story->coz)
        g_string_append_printf(
            text, "{'type':'end','state':'finished','elapsed_ns':%.0f,'held_ns':%.0f,'slowdown_pct':42}\n",
            elapsed_ns, held_ns);
    return g_strdelimit(g_string_free(text, FALSE), "'", '"');
}

static struct analysis *analyse(struct profile *profile, const struct story *story)
{
    g_autofree char *text = tell(story);
    struct error error;
    cr_assert_eq(read_bytes(profile, text, strlen(text), &error), 0);
    return analysis_new(profile);
}

Test(pauses, that_a_file_does_not_mark_count_and_widen_the_interval)
{
    const struct story stories[] = {
        {.slow = {1}}, {.slow = {8}}, {.slow = {3, 6, 11, 20}}, {.slow = {4}, .latency = true}};
    for (size_t i = 0; i < G_N_ELEMENTS(stories); i++) {
        struct story story = stories[i];
        story.blocks = 12;
        auto_profile profile = profile_new();
        auto_analysis analysis = analyse(profile, &story);
        struct estimate gain = ((struct result *)analysis->results->pdata[0])->common;
        cr_expect(gain.low <= 10 && 10 <= gain.high, "story %zu: %g to %g", i, gain.low, gain.high);
        cr_expect_eq(profile->trials->len, 24);
    }
}

Test(pauses, in_files_from_coz_are_wild_trials)
{
    g_autofree char *text = tell(&(struct story){.blocks = 12, .slow = {2, 9}, .coz = true});
    json_auto_t *report = report_of(text);
    expect_near(report, "results.0.points.0.gain", 10, 2);
    cr_expect(warning_in(report, "wild-trials"));
}

Test(pauses, are_no_change_in_a_diff)
{
    auto_profile old = profile_new();
    auto_profile new = profile_new();
    auto_analysis before = analyse(old, &(struct story){.blocks = 12, .slow = {5}});
    auto_analysis after = analyse(new, &(struct story){.seed = 1, .blocks = 12});
    g_autoptr(comparisons_t) comparisons = comparisons_new(before, after, NULL);
    struct estimate change =
        ((struct comparison *)comparisons->points->pdata[0])->figures[FIGURE_MEAN].measured;
    cr_expect(change.low <= 0 && 0 <= change.high, "%g to %g", change.low, change.high);
}

Test(coverage, with_bursts_that_recur)
{
    unsigned held = 0, dropped = 0, rounds = 300;
    for (unsigned seed = 0; seed < rounds; seed++) {
        auto_profile profile = profile_new();
        auto_analysis analysis =
            analyse(profile, &(struct story){.seed = seed, .blocks = 40, .burst_share = 0.15});
        struct estimate gain = ((struct result *)analysis->results->pdata[0])->common;
        held += gain.low <= 10 && 10 <= gain.high;
        dropped += profile->voids.rows->len;
    }
    cr_log_info("bursts: %.1f%%", 100.0 * held / rounds);
    cr_expect_geq(held, 0.92 * rounds);
    cr_expect_eq(dropped, 0);
}

Test(pauses, one_slow_baseline_that_counts_proves_no_gain)
{
    struct estimate_pair pairs[10];
    struct estimate_trial trials[10], baselines[10];
    for (size_t i = 0; i < 10; i++) {
        pairs[i] = (struct estimate_pair){100, 10, i ? 100 : 5000, 10};
        trials[i] = (struct estimate_trial){100, 10};
        baselines[i] = (struct estimate_trial){pairs[i].base_time, 10};
    }
    cr_expect_lt(estimate_gain(pairs, 10).low, 0);
    cr_expect_lt(estimate_gain_unpaired(trials, 10, baselines, 10).low, 0);
}
