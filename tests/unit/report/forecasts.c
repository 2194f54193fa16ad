/* From made-up recordings, whose gains follow from arithmetic, to reports, answers and plans. */
#include "analysis/comparison.h"
#include "analysis/judge.h"
#include "analysis/leaders.h"
#include "analysis/plan.h"
#include "analysis/subjects.h"
#include "base/json.h"
#include "render/remarks.h"
#include "tests/unit/report/recorded.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

/* A round takes 2000 us, which the second thread sets until it is 1000 faster. */
#define LOPSIDED                                                                                             \
    .functions = {{"parse", "serve", 2, 1200},                                                               \
                  {"reply", "serve", 2, 600},                                                                \
                  {"log", NULL, 2, 200},                                                                     \
                  {"pack", NULL, 1, 1000}}

static struct profile *profile_of(const struct recorded *recorded)
{
    g_autofree char *text = recorded_profile(recorded);
    struct profile *profile = profile_new();
    cr_assert_eq(read_bytes(profile, text, strlen(text), &(struct error){0}), 0);
    return profile;
}

Test(forecasts, rank_without_a_word_of_trials)
{
    g_autofree char *text = recorded_profile(&(struct recorded){LOPSIDED, .parts = 4});
    auto_json report = report_of(text);
    expect_text(report, "results.0.location", "parse");
    expect_text(report, "results.0.method", "forecast");
    expect_near(report, "results.0.ranked_by.gain", 30, 1);
    expect_near(report, "results.0.points.1.gain", 12, 1);
    expect_near(report, "results.0.points.1.trials", 0, 0);
    expect_near(report, "results.0.points.9.gain", 50, 1);
    expect_text(report, "results.2.verdict", "gain");
    expect_text(report, "results.3.location", "pack");
    expect_text(report, "results.3.verdict", "no-gain");
    expect_near(report, "runs.0.fidelity", 1, 0.01);
    expect_near(report, "progress.0.baseline_ns", 2e6, 2e4);
    cr_expect_eq(json_array_size(at(report, "warnings")), 0);
    g_autofree char *page = rendered(text, render_text);
    cr_expect(strstr(page, "forecast") && !strstr(page, "0 trials") && !strstr(page, "few trials"), "%s",
              page);
}

Test(forecasts, a_narrow_interval_is_no_merit_unless_it_is_sure)
{
    static const struct standing best_first[] = {
        {.worth = {.gain = 2, .low = 1.5}},
        {.worth = {.gain = 9, .low = 0.2}},
        {.worth = {.gain = 1.4, .low = -0.8}},
        {.worth = {.gain = 0.12, .low = 0}},
        {.worth = {.gain = 8, .low = -12}, .by_trials = true},
        {.worth = {.gain = -1, .low = -3}, .samples = 30},
        {.worth = {.gain = 0.05, .low = 0.04}, .samples = 1},
        {.worth = {.gain = 50, .low = NAN}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(best_first); i++)
        for (size_t j = 0; j < G_N_ELEMENTS(best_first); j++)
            cr_expect_eq(judge_order(&best_first[i], &best_first[j]) < 0, i < j, "%zu and %zu", i, j);
}

Test(forecasts, no_hope_is_put_in_less_than_what_counts_as_no_gain)
{
    auto_profile profile =
        profile_of(&(struct recorded){.functions = {{"hot", NULL, 1, 1500}, {"rare", NULL, 1, 500}}});
    struct analysis *analysis = analysis_new(profile);
    struct result *hot = analysis->results->pdata[0], *rare = analysis->results->pdata[1];
    hot->verdict = VERDICT_NO_GAIN;
    hot->common.gain = 1.4;
    rare->verdict = VERDICT_UNCLEAR;
    for (int large = 0; large <= 1; large++) {
        rare->common.gain = large ? 5 : 0.1;
        g_autofree char *answer = remarks_answer(analysis, hot->point);
        cr_expect_eq(strstr(answer, "likeliest is in rare") != NULL, large, "%s", answer);
    }
    analysis_free(analysis);
}

Test(forecasts, keep_to_the_speedups_asked_for)
{
    auto_json report = report_of_recorded(&(struct recorded){LOPSIDED, .options = ",'speedups':[25]"});
    cr_expect_eq(json_array_size(at(report, "results.0.points")), 1);
    expect_near(report, "results.0.ranked_by.gain", 15, 1);
}

Test(forecasts, trees_leave_out_repeats)
{
    auto_json report = report_of_recorded(&(struct recorded){LOPSIDED});
    cr_assert_eq(json_array_size(at(report, "trees")), 2, "tree:start1 only repeats pack");
    expect_text(report, "trees.0.location", "tree:start2");
    expect_text(report, "trees.1.location", "tree:serve");
    expect_near(report, "trees.1.ranked_by.gain", 45, 1);
}

Test(forecasts, a_tree_has_the_paths_in_which_its_function_is_out_of_scope)
{
    g_autofree char *text = recorded_profile(&(struct recorded){LOPSIDED});
    g_autofree char *mixed =
        replaced(text, "\"id\":102,\"function\":\"serve\",\"outer\":\"start2\",\"in_scope\":true",
                 "\"id\":102,\"function\":\"serve\",\"outer\":\"start2\",\"in_scope\":false");
    cr_assert_str_neq(mixed, text);
    auto_json report = report_of(mixed);
    expect_text(report, "trees.1.location", "tree:serve");
    expect_near(report, "trees.1.ranked_by.gain", 45, 1);
}

Test(forecasts, trials_confirm_overrule_or_say_nothing)
{
    static const struct {
        double gain, noise;
        unsigned trials;
        const char *warning, *check;
        double shown;
    } cases[] = {
        {30.5, 1, 12, NULL, "confirmed", 30.3},
        {10, 25, 4, NULL, "inconclusive", 30},
        {5, 0, 2, NULL, "inconclusive", 30},
        {15, 1, 12, NULL, "overruled", 15},
        {15, 1, 12, "hot-hooks", "upheld", 30},
        {45, 1, 12, "hot-hooks", "overruled", 45},
        {45, 1, 12, "idle-target", "upheld", 30},
        {30.5, 1, 12, "outside-bottleneck", "inconclusive", 30},
        {30.5, 1, 12, "held-sleepers", "inconclusive", 30},
        {30.5, 1, 12, "latency-unpaired", "inconclusive", 30},
        {30.5, 1, 12, "spinning-unprobed", "inconclusive", 30},
        {15, 1, 12, "threads-misplaced", "upheld", 30},
        {45, 1, 12, "threads-misplaced", "upheld", 30},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        auto_json report = report_of_recorded(&(struct recorded){.functions = {{"parse", NULL, 2, 1200},
                                                                               {"log", NULL, 2, 200},
                                                                               {"a", NULL, 2, 300},
                                                                               {"b", NULL, 2, 300},
                                                                               {"pack", NULL, 1, 1000}},
                                                                 .trial_gain = cases[i].gain,
                                                                 .trial_noise = cases[i].noise,
                                                                 .trials = cases[i].trials,
                                                                 .warning = cases[i].warning});
        expect_text(report, "results.0.method", "both");
        expect_text(report, "results.0.check", cases[i].check);
        cr_expect(g_str_equal(json_string_value(at(report, "results.0.basis")), "confirmed") ==
                  g_str_equal(cases[i].check, "confirmed"));
        expect_near(report, "results.0.ranked_by.gain", cases[i].shown, 1);
        expect_near(report, "results.0.ranked_by.low", cases[i].shown, 4);
        expect_near(report, "results.0.trial_points.0.gain", cases[i].gain, 1);
        cr_expect_eq(warning_in(report, "methods-disagree") != NULL, strchr("ou", cases[i].check[0]) != NULL);
    }
}

Test(forecasts, runs_pool)
{
    g_autofree char *one = recorded_profile(&(struct recorded){LOPSIDED});
    g_autofree char *other =
        recorded_profile(&(struct recorded){.functions = {{"parse", NULL, 2, 2000}, {"pack", NULL, 1, 500}}});
    g_autofree char *both = g_strconcat(one, other, NULL);
    auto_json report = report_of(both);
    expect_near(report, "results.0.ranked_by.gain", 40, 1);
    cr_expect_leq(number_at(report, "results.0.ranked_by.low"), 30, "the runs differ");
}

Test(forecasts, unknown_ids_cost_the_slice)
{
    static const struct event strays[] = {
        {.type = EVENT_RUN, .thread = 3},
        {.type = EVENT_WAKE, .thread = 1, .object = 3},
        {.type = EVENT_WAKE, .thread = 1},
        {.type = EVENT_SAMPLE, .thread = 1, .object = 5},
        {.type = EVENT_STOP, .thread = 1, .object = 5},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(strays); i++) {
        auto_json report = report_of_recorded(&(struct recorded){LOPSIDED, .parts = 20, .extra = strays[i]});
        cr_expect(warning_in(report, "damaged-recording"));
        expect_near(report, "results.0.ranked_by.gain", 30, 1);
    }
}

Test(forecasts, a_recording_that_lost_much_gives_no_figure)
{
    static const char *const damage[][2] = {
        {"\"first\":1", "\"first\":2"},
        {"\"path\",\"id\":2", "\"path\",\"id\":9"},
        {"\"start_ns\":100000000,", "\"start_ns\":99000000,"},
        {"{\"type\":\"slice\",\"use\":\"replayed\",\"probed\":true,\"continues\":false", "{\"type\":\"x\""},
        {"\"counter\":0", "\"counter\":16"},
    };
    g_autofree char *text = recorded_profile(&(struct recorded){LOPSIDED, .parts = 4, .whole = true});
    for (size_t i = 0; i < G_N_ELEMENTS(damage); i++) {
        g_autofree char *damaged = replaced(text, damage[i][0], damage[i][1]);
        auto_json report = report_of(damaged);
        cr_expect_eq(json_array_size(at(report, "results")), 0, "%s", damage[i][1]);
        cr_expect(warning_in(report, "damaged-recording") || warning_in(report, "damaged-lines"));
    }
}

Test(forecasts, slices_that_continue_are_joined)
{
    auto_profile profile = profile_of(&(struct recorded){LOPSIDED, .parts = 4});
    cr_expect_eq(((struct profile_run *)profile->runs->pdata[0])->recording->model->slices->len, 1);
}

Test(forecasts, too_many_events_are_refused)
{
    g_autofree char *text = recorded_profile(&(struct recorded){LOPSIDED});
    auto_profile profile = profile_new();
    profile->events = PROFILE_MAX_EVENTS;
    cr_expect_eq(read_bytes(profile, text, strlen(text), &(struct error){0}), -E2BIG);
}

Test(forecasts, leaders_are_the_sure_ones)
{
    auto_profile profile = profile_of(&(struct recorded){LOPSIDED});
    auto_json found = NULL;
    cr_assert_eq(leaders_make(profile, &found, &(struct error){0}), 0);
    cr_expect(number_at(found, "leaders.0.id") == 1 && number_at(found, "leaders.1.id") == 2 &&
              number_at(found, "leaders.2.id") == 3);
}

static double gain_of(const struct forecaster *forecaster, const char *first, const char *second)
{
    struct subject *subjects[2];
    cr_assert_eq(subjects_find(forecaster, first, &subjects[0], &(struct error){0}), 0, "%s", first);
    cr_assert_eq(subjects_find(forecaster, second, &subjects[1], &(struct error){0}), 0, "%s", second);
    struct inquiry inquiry = {.changes = (struct faster[]){{subjects[0], 50}, {subjects[1], 50}}, .count = 2};
    forecaster_ask(forecaster, &inquiry, 1);
    g_autofree struct answer *answers = inquiry.answers;
    subject_free(subjects[0]);
    subject_free(subjects[1]);
    return answers[0].gain.gain;
}

Test(whatif, changes_combine)
{
    auto_profile profile = profile_of(&(struct recorded){LOPSIDED});
    auto_forecaster forecaster = forecaster_new(profile);
    cr_expect_float_eq(gain_of(forecaster, "parse", "app.c:3"), 35, 1);
    cr_expect_float_eq(gain_of(forecaster, "reply", "tree:reply"), 22.5, 1, "half of a half is left");
    struct subject *subject;
    struct error error;
    cr_expect_eq(subjects_find(forecaster, "pp.c:3", &subject, &error), -ENOENT);
    cr_assert_eq(subjects_find(forecaster, "parze", &subject, &error), -ENOENT);
    cr_expect(strstr(error.text, "did you mean 'parse'?"), "%s", error.text);
    cr_assert_eq(subjects_find(forecaster, "serve", &subject, &error), -ENOENT);
    cr_expect(strstr(error.text, "did you mean 'tree:serve'?"), "%s", error.text);
    cr_assert_eq(subjects_find(forecaster, "par", &subject, &error), -ENOENT);
    cr_expect(strstr(error.text, "nearest names are parse"), "%s", error.text);
}

Test(plan, finds_what_must_change_on_both_threads)
{
    /* Of 2100 and 2000 us, 504 and 404 must go: that takes halving three functions on one and two on the
     * other. */
    auto_profile profile = profile_of(&(struct recorded){.functions = {{"a1", NULL, 2, 500},
                                                                       {"a2", NULL, 2, 400},
                                                                       {"a3", NULL, 2, 300},
                                                                       {"a4", NULL, 2, 300},
                                                                       {"a5", NULL, 2, 200},
                                                                       {"a6", NULL, 2, 200},
                                                                       {"a7", NULL, 2, 200},
                                                                       {"b1", NULL, 1, 500},
                                                                       {"b2", NULL, 1, 400},
                                                                       {"b3", NULL, 1, 300},
                                                                       {"b4", NULL, 1, 300},
                                                                       {"b5", NULL, 1, 300},
                                                                       {"b6", NULL, 1, 200}}});
    auto_forecaster forecaster = forecaster_new(profile);
    struct plan plan = plan_find(forecaster, profile->points.rows->pdata[0], 24, 50);
    g_autoptr(GArray) steps = plan.steps;
    cr_expect(plan.reached);
    cr_assert_eq(steps->len, 5);
    cr_expect_float_eq(g_array_index(steps, struct plan_step, 4).gain.gain, 26.2, 1);

    struct plan hopeless = plan_find(forecaster, profile->points.rows->pdata[0], 70, 50);
    cr_expect(!hopeless.reached && hopeless.steps->len > 5);
    cr_expect_float_eq(hopeless.most.gain.gain, 50, 1);
    g_array_unref(hopeless.steps);
}

Test(forecasts, diff_measures_from_recordings)
{
    auto_profile before = profile_of(&(struct recorded){LOPSIDED});
    auto_profile after =
        profile_of(&(struct recorded){.functions = {{"parse", NULL, 2, 1400}, {"pack", NULL, 1, 1000}}});
    auto_analysis old = analysis_new(before);
    auto_analysis new = analysis_new(after);
    g_autoptr(comparisons_t) comparisons = comparisons_new(old, new, NULL);
    const struct comparison *comparison = comparisons->points->pdata[0];
    cr_expect_float_eq(comparison->figures[FIGURE_MEAN].measured.gain, 30, 1);
    cr_expect_gt(comparison->figures[FIGURE_MEAN].measured.low, 20);
}

Test(forecasts, go_out_in_the_format_of_coz)
{
    g_autofree char *text = recorded_profile(&(struct recorded){LOPSIDED, .options = ",'speedups':[50]"});
    g_autofree char *exported = rendered(text, render_coz);
    auto_json report = report_of(exported);
    expect_near(report, "results.0.points.0.gain", 30, 1);
}

Test(forecasts, a_real_recording_opens)
{
    auto_fd fd = open(SOURCE_DIR "/tests/fixtures/recording.jsonl.gz", O_RDONLY | O_CLOEXEC);
    auto_profile profile = profile_new();
    cr_assert_eq(profile_read(profile, fd, "fixture", &(struct error){0}), 0);
    cr_expect_eq(profile->warnings.rows->len, 0);
    auto_analysis analysis = analysis_new(profile);
    auto_json report = render_document(analysis);
    expect_text(report, "results.0.location", "candidate");
    expect_near(report, "results.0.ranked_by.gain", 36.9, 5);
}

Test(forecasts, the_text_leaves_out_trees_that_only_wrap_another_row)
{
    g_autofree char *profile =
        recorded_profile(&(struct recorded){.functions = {{"decode", "load", 1, 1900},
                                                          {"check", "load", 1, 100},
                                                          {"sum", "serve", 1, 1000},
                                                          {"reply", "serve", 1, 1000}}});
    g_autofree char *text = rendered(profile, render_text);
    cr_expect(strstr(text, "tree:serve") && !strstr(text, "tree:load") && !strstr(text, "tree:start1"), "%s",
              text);
    auto_json report = report_of(profile);
    expect_text(report, "trees.0.location", "tree:start1");
    cr_expect(json_is_true(at(report, "trees.0.wrapper")));
}
