/* Figures and names as a reader sees them: one rounding, one claim, and labels that differ. */
#include "render/words.h"
#include "tests/unit/report/support.h"

/* Four trials of a line at 0% and four at `speedup`, which take about `ms` for 100 units. */
static void add_trials(GString *coz, const char *line, double speedup, double ms, double noise)
{
    for (int i = 0; i < 8; i++)
        g_string_append_printf(coz,
                               "experiment\tselected=%s\tspeedup=%.2f\tduration=%.0f\tselected-samples=9\n"
                               "throughput-point\tname=done\tdelta=100\n",
                               line, i % 2 * speedup,
                               1e6 * (i % 2 ? ms : 100) * (1 + noise * ((i >> 1) - 1.5)));
}

static json_t *report_of_line(double speedup, double ms, double noise, const char *more)
{
    g_autoptr(GString) coz = g_string_new("startup\ttime=1\n");
    add_trials(coz, "/src/a/util.c:7", speedup, ms, noise);
    return report_of(g_string_append(coz, more)->str);
}

Test(wording, figures_are_rounded_as_the_json_report_would_be)
{
    cr_expect_str_eq(words_percent(0.35).text, "0.4%");
    cr_expect_str_eq(words_percent(0.3496).text, "0.4%"); /* which is 0.35 there */
    cr_expect_str_eq(words_gain(-0.35).text, "-0.4%");
    cr_expect_str_eq(words_gain(0.0496).text, "+0.1%");
    cr_expect_str_eq(words_gain(-0.04).text, "0.0%");
    cr_expect_str_eq(words_duration(1125).text, "1.13 µs");
    cr_expect_str_eq(words_count(200.5).text, "201");
    cr_expect_str_eq(words_gain(-20345.6).text, "-20346%");
    cr_expect_str_eq(words_gain(-2.5e6).text, "-2.5M%");
}

Test(wording, no_gain_passes_100)
{
    g_autoptr(GString) coz = g_string_new("startup\ttime=1\n");
    add_trials(coz, "a.c:1", 0.2, 40, 0.01);
    add_trials(coz, "b.c:1", 0.5, 90, 0.01);
    add_trials(coz, "c.c:1", 0.5, 90, 0.01);
    json_auto_t *report = report_of(coz->str);
    expect_text(report, "results.0.location", "a.c:1");
    expect_near(report, "results.0.ranked_by.gain", 100, 0);
    expect_near(report, "results.0.ranked_by.high", 100, 0);
    cr_expect(
        g_str_has_prefix(json_string_value(at(report, "progress.0.answer")), "Making a.c:1 20% faster"));
    cr_expect_null(strstr(json_string_value(at(report, "progress.0.caption")), "more throughput"));
}

Test(wording, the_caption_converts_what_the_answer_claims)
{
    json_auto_t *report = report_of_line(0.5, 25, 0.45, "");
    expect_near(report, "results.0.ranked_by.high", 100, 0);
    double least = words_throughput(number_at(report, "results.0.ranked_by.low"));
    g_autofree char *answer = g_strdup_printf("by %.0f%% or more", least);
    g_autofree char *caption = g_strdup_printf("is %s more throughput", words_percent(least).text);
    cr_expect(strstr(json_string_value(at(report, "progress.0.answer")), answer));
    cr_expect(strstr(json_string_value(at(report, "progress.0.caption")), caption));
}

Test(wording, a_share_without_samples_is_unknown)
{
    json_auto_t *without = report_of_line(0.5, 80, 0.01, "");
    json_auto_t *with = report_of_line(0.5, 80, 0.01, "samples\tlocation=other.c:1\tcount=5\n");
    cr_expect(json_is_false(at(without, "results.0.share_known")));
    cr_expect(json_is_true(at(with, "results.0.share_known")));
    cr_expect_str_eq(words_share(&(struct profile_location){.kind = "line", .uncounted = true}, 0).text,
                     "unknown");
}

Test(wording, a_file_of_cozs_gets_cozs_remedies)
{
    json_auto_t *report = report_of_line(0.5, 95, 0.2, "");
    const char *noisy = warning_in(report, "noisy");
    cr_expect(noisy && strstr(noisy, "--fixed-line") && !strstr(noisy, "--duration"), "%s", noisy);
}

Test(wording, latency_by_a_coz_that_left_its_counters_unset_is_not_made_up)
{
    g_autofree char *unset = fixture("coz-latency-unset.coz"), *cleared = fixture("coz-latency.coz");
    json_auto_t *report = report_of(unset);
    cr_expect(warning_in(report, "unset-counters"));
    cr_expect_null(warning_in(report, "damaged-lines"));
    expect_text(report, "results.0.kind", "throughput");
    json_auto_t *sound = report_of(cleared);
    cr_expect_null(warning_in(sound, "unset-counters"));
    expect_text(sound, "results.0.kind", "latency");
    cr_expect(number_at(sound, "results.0.ranked_by.low") < 25 &&
              number_at(sound, "results.0.ranked_by.high") > 25);
}

Test(wording, namesakes_get_labels_that_differ)
{
    g_autoptr(GString) coz = g_string_new("startup\ttime=1\n");
    add_trials(coz, "/src/a/lib/util.c:7", 0.5, 60, 0.01);
    add_trials(coz, "/src/b/lib/util.c:7", 0.5, 70, 0.01);
    add_trials(coz, "/src/c/util.c:7", 0.5, 80, 0.01);
    add_trials(coz, "/src/c/main.c:7", 0.5, 90, 0.01);
    json_auto_t *lines = report_of(coz->str);
    expect_text(lines, "results.0.label", "a/lib/util.c:7");
    expect_text(lines, "results.1.label", "b/lib/util.c:7");
    expect_text(lines, "results.2.label", "c/util.c:7");
    expect_text(lines, "results.3.label", "main.c:7");

    g_autofree char *profile = fixture("every-record.jsonl");
    g_autofree char *twins = replaced(
        profile,
        "\"name\":\"checksum\",\"kind\":\"function\",\"function\":\"checksum\",\"file\":\"src/server.c\"",
        "\"name\":\"parse\",\"kind\":\"function\",\"function\":\"parse\",\"file\":\"src/json.c\"");
    json_auto_t *functions = report_of(twins);
    expect_text(functions, "results.0.label", "parse (json.c)");
    expect_text(functions, "results.1.label", "parse (server.c)");
}
