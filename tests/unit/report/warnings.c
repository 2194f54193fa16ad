/* Each of these warnings is raised by its cause, and not by the nearest thing that is harmless. */
#include "tests/unit/report/recorded.h"

static void expect_only_for(const char *code, const char *cause, const char *harmless)
{
    json_auto_t *raised = report_of(cause);
    json_auto_t *quiet = report_of(harmless);
    cr_expect(warning_in(raised, code), "%s is not raised", code);
    cr_expect_null(warning_in(quiet, code), "%s is raised without a cause", code);
}

static char *tried(void)
{
    return sim_profile(&(struct sim){.blocks = 8, .locations = {{"parse", 0.4, .speedups = {50}}}});
}

/* It takes 200 times so long, and has a sample for each 100 us. */
static char *recorded(unsigned round_us)
{
    return recorded_profile(&(struct recorded){.functions = {{"parse", NULL, 1, round_us}}});
}

Test(warning, failed)
{
    g_autofree char *text = tried(), *failed = replaced(text, "finished", "failed");
    g_autofree char *stopped = replaced(text, "finished", "stopped");
    expect_only_for("failed", failed, stopped);
}

Test(warning, void_trials)
{
    g_autofree char *text = tried(), *one = replaced(text, "\"block\":7,", "\"void\":\"throttled\",");
    g_autofree char *many = replaced(text, "\"location\":0,", "\"void\":\"throttled\",");
    expect_only_for("void-trials", many, one);
}

Test(warning, partial_recording)
{
    g_autofree char *text = recorded(2000);
    g_autofree char *cut = replaced(text, "{\"type\":\"recorded\",\"whole\":false}\n", "");
    expect_only_for("partial-recording", cut, text);
}

Test(warning, short_recording)
{
    g_autofree char *brief = recorded(900), *enough = recorded(1100);
    g_autofree char *whole = replaced(brief, "\"whole\":false", "\"whole\":true");
    expect_only_for("short-recording", brief, enough);
    expect_only_for("short-recording", brief, whole);
}

Test(warning, few_samples)
{
    g_autofree char *enough = recorded(200);
    /* The third part of its 200 rounds is rounded down. */
    g_autofree char *few =
        recorded_profile(&(struct recorded){.functions = {{"parse", NULL, 1, 100}}, .parts = 3});
    expect_only_for("few-samples", few, enough);
}

/* The replay lets both threads share the CPU that one of them had to itself. */
Test(warning, poor_fidelity)
{
    struct recorded story = {.functions = {{"parse", NULL, 1, 4000}, {"pack", NULL, 2, 1000}},
                             .queued_us = 3000};
    g_autofree char *queued = recorded_profile(&story);
    story.queued_us = 200;
    g_autofree char *prompt = recorded_profile(&story);
    expect_only_for("poor-fidelity", queued, prompt);
}

/* No other thread runs, so nothing shows what it waits for. */
Test(warning, spinning)
{
    g_autofree char *text = recorded_profile(&(struct recorded){
        .functions = {{"parse", NULL, 1, 1000}, {"poll", NULL, 1, 1000}, {"pack", NULL, 1, 500}}});
    g_autofree char *spins =
        replaced(text, "\"function\":\"poll\",", "\"function\":\"poll\",\"spins\":true,");
    expect_only_for("spinning", spins, text);
}

static char *with_a_peer(unsigned peer_us)
{
    g_autofree char *text = recorded_profile(
        &(struct recorded){.functions = {{"parse", NULL, 1, 2000}, {"load", NULL, 2, peer_us}}});
    return replaced(text, "[2,true,", "[2,false,");
}

Test(warning, busy_peer)
{
    g_autofree char *busy = with_a_peer(2500), *with_time_to_spare = with_a_peer(1500);
    expect_only_for("busy-peer", busy, with_time_to_spare);
}

Test(warning, questions_get_those_of_the_report)
{
    static const struct recorded cases[] = {
        {.functions = {{"a", NULL, 1, 100}, {"b", NULL, 2, 300}}, .warning = "hot-hooks"},
        {.functions = {{"a", NULL, 1, 500}, {"b", NULL, 2, 300}}, .queued_us = 900},
        {.functions = {{"a", NULL, 1, 1000}}, .trials = 12, .trial_gain = 10, .trial_noise = 0.5},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = recorded_profile(&cases[i]);
        json_auto_t *report = report_of(text);
        auto_profile profile = profile_new();
        cr_assert_eq(read_bytes(profile, text, strlen(text), &(struct error){0}), 0);
        auto_analysis analysis = analysis_new_for_questions(profile);
        json_auto_t *warnings = render_warnings_json(profile);
        cr_expect(json_array_size(warnings) && json_equal(warnings, at(report, "warnings")), "case %zu", i);
        cr_expect_eq(analysis->unranked, !cases[i].trials);
    }
}
