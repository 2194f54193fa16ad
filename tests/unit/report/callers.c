/* Samples whose callers are unknown widen the intervals that they could belong to. */
#include "base/json.h"
#include "tests/unit/report/recorded.h"

/* A round takes 2000 us. Halving parse alone gains 15, and 45 if the hashing is its too. */
#define HASHING(caller, depth)                                                                               \
    .functions = {{"parse", "serve", 2, 600}, {"sha512", caller, 2, 1200}, {"reply", "serve", 2, 200}},      \
    .outside[1] = (depth)

static bool warns(const json_t *report)
{
    g_autofree char *text = json_dumps(at(report, "warnings"), 0);
    return strstr(text, "deep-stacks");
}

static void expect_high(const struct recorded *recorded, double high, double tree_high)
{
    auto_json report = report_of_recorded(recorded);
    expect_text(report, "results.0.location", "parse");
    expect_near(report, "results.0.ranked_by.gain", 15, 1);
    expect_near(report, "results.0.ranked_by.low", 14, 1.5);
    expect_near(report, "results.0.ranked_by.high", high + 2, 2);
    expect_text(report, "trees.0.location", "tree:serve");
    expect_near(report, "trees.0.ranked_by.gain", 20, 1);
    expect_near(report, "trees.0.ranked_by.high", tree_high + 2, 2);
    cr_expect_eq(warns(report), tree_high > 20);
}

Test(callers, a_cut_stack_may_belong_to_any_function_or_tree)
{
    expect_high(&(struct recorded){HASHING(PROFILE_CUT, 1)}, 45, 50);
    expect_high(&(struct recorded){HASHING("clone3", 1)}, 15, 20);
    expect_high(&(struct recorded){HASHING("clone3", 63)}, 15, 20);
}

Test(callers, a_cut_stack_with_an_owner_may_belong_only_to_trees)
{
    auto_json report = report_of_recorded(&(struct recorded){.functions = {{"descend", PROFILE_CUT, 2, 1200},
                                                                           {"parse", "serve", 2, 600},
                                                                           {"reply", "serve", 2, 200}}});
    expect_text(report, "results.1.location", "parse");
    expect_near(report, "results.1.ranked_by.high", 17, 2);
    expect_text(report, "trees.1.location", "tree:serve");
    expect_near(report, "trees.1.ranked_by.high", 52, 2);
}

Test(callers, a_stored_profile_shows_its_cuts_by_their_shape)
{
    expect_high(&(struct recorded){HASHING(NULL, 1), .unmarked = true}, 45, 50);
    expect_high(&(struct recorded){HASHING(NULL, 64), .unmarked = true}, 45, 50);
    expect_high(&(struct recorded){HASHING("runtime.systemstack", 1), .unmarked = true}, 45, 50);
    expect_high(&(struct recorded){HASHING("clone3", 9), .unmarked = true}, 15, 20);
}

Test(callers, code_with_few_samples_is_widened_too)
{
    auto_json report = report_of_recorded(&(struct recorded){
        .functions = {{"parse", "serve", 2, 100}, {"sha512", PROFILE_CUT, 2, 11900}}, .outside[1] = 1});
    expect_near(report, "results.0.ranked_by.gain", 0.4, 0.1);
    expect_near(report, "results.0.ranked_by.high", 52, 2);
}

Test(callers, trials_are_widened_too)
{
    auto_json report = report_of_recorded(
        &(struct recorded){HASHING(PROFILE_CUT, 1), .trials = 12, .trial_gain = 15, .trial_noise = 0.1});
    expect_near(report, "results.0.ranked_by.gain", 15, 1);
    expect_near(report, "results.0.ranked_by.high", 47, 2);
}
