#include "tests/unit/report/support.h"

#include "render/diff.h"

/* A unit costs 0.4 ms in `first`, 0.2 ms in `second` and 0.4 ms in `idle`, which is off the critical path. */
static const struct sim before = {.blocks = 10,
                                  .noise = 0.005,
                                  .locations = {{"idle", 0, .share = 40, .speedups = {50}},
                                                {"first", 0.5, .share = 40, .speedups = {50, 90}},
                                                {"second", 0.25, .share = 20, .speedups = {50}}}};

/* The profile once `first` takes a quarter of its time, if a unit then costs `cost_ns`. */
static char *after_change(double cost_ns)
{
    g_autofree char *text =
        sim_profile(&(struct sim){.seed = 1,
                                  .blocks = 10,
                                  .noise = 0.005,
                                  .cost_ns = cost_ns,
                                  .locations = {{"second", 0.4, .share = 200 / 7.0, .speedups = {50}},
                                                {"first", 0.2, .share = 100 / 7.0, .speedups = {50}},
                                                {"idle", 0, .share = 400 / 7.0, .speedups = {50}}}});
    g_autofree char *samples = g_strdup_printf("\"samples\":%.0f", 200 * 0.7e6 / cost_ns);
    return replaced(text, "\"samples\":200", samples);
}

static char *diff_of(const char *after, const char *changed, int (*write)(void *, FILE *, struct error *))
{
    struct error error;
    g_autofree char *text = sim_profile(&before);
    auto_profile old_profile = profile_new();
    auto_profile new_profile = profile_new();
    cr_assert_eq(read_bytes(old_profile, text, strlen(text), &error), 0);
    cr_assert_eq(read_bytes(new_profile, after, strlen(after), &error), 0);
    auto_analysis old_analysis = analysis_new(old_profile);
    auto_analysis new_analysis = analysis_new(new_profile);
    g_autoptr(GPtrArray) comparisons = comparisons_new(old_analysis, new_analysis, changed);

    char *output;
    size_t size;
    FILE *out = open_memstream(&output, &size);
    cr_assert_eq(write(&(struct diff){old_profile, new_profile, comparisons, false}, out, &error), 0);
    fclose(out);
    return output;
}

static json_t *comparison_with(const char *after, const char *changed)
{
    g_autofree char *output = diff_of(after, changed, diff_json);
    json_auto_t *document = json_loads(output, 0, NULL);
    return json_incref(at(document, "comparisons.0"));
}

Test(diff, a_prediction_that_came_true)
{
    g_autofree char *after = after_change(625e3);
    json_auto_t *comparison = comparison_with(after, NULL);
    expect_near(comparison, "measured.gain", 37.5, 0.5);
    expect_text(comparison, "prediction.location", "first");
    expect_near(comparison, "prediction.speedup", 75, 0.5);
    expect_near(comparison, "prediction.gain", 37.5, 0.5);
    expect_text(comparison, "prediction.outcome", "came-true");
    expect_text(comparison, "bottleneck.after", "second");

    g_autofree char *text = diff_of(after, NULL, diff_text);
    cr_expect(strstr(text, "The prediction came true. first became 75% faster"), "%s", text);
    cr_expect(strstr(text, "The bottleneck has moved from first to second."), "%s", text);
}

Test(diff, predictions_that_did_not)
{
    g_autofree char *slow = after_change(800e3);
    g_autofree char *fast = after_change(500e3);
    json_auto_t *short_of_it = comparison_with(slow, NULL);
    json_auto_t *beyond_it = comparison_with(fast, NULL);
    expect_text(short_of_it, "prediction.outcome", "fell-short");
    expect_text(beyond_it, "prediction.outcome", "exceeded");
}

Test(diff, nothing_changed)
{
    struct sim again = before;
    again.seed = 2;
    g_autofree char *after = sim_profile(&again);
    json_auto_t *comparison = comparison_with(after, NULL);
    json_auto_t *named = comparison_with(after, "second");
    cr_expect(json_is_null(at(comparison, "prediction")));
    cr_expect(json_is_false(at(comparison, "bottleneck.moved")));
    expect_text(named, "prediction.location", "second");
    expect_text(named, "prediction.outcome", "unknown");
}
