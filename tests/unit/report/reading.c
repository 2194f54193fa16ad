#include "tests/unit/report/support.h"

static void expect_same_results(const char *clean, const char *other, const char *warning)
{
    json_auto_t *expected = report_of(clean);
    json_auto_t *report = report_of(other);
    cr_expect(json_equal(at(report, "results"), at(expected, "results")));
    cr_expect_eq(json_array_size(at(report, "warnings")),
                 json_array_size(at(expected, "warnings")) + (warning != NULL));
    cr_expect(!warning || warning_in(report, warning));
}

Test(reading, every_record)
{
    g_autofree char *text = fixture("every-record.jsonl");
    json_auto_t *report = report_of(text);
    expect_text(report, "results.0.location", "checksum");
    expect_text(report, "results.0.kind", "latency");
    expect_near(report, "results.0.points.1.gain", 40, 0.001);
    expect_text(report, "results.1.location", "parse");
    expect_text(report, "results.1.file", "src/server.c");
    expect_near(report, "results.1.sample_share", 15, 0);
    expect_near(report, "results.1.points.0.gain", 20, 0.001);
    expect_text(report, "results.2.location", "gpu:blur");
    expect_near(report, "results.2.points.0.trials", 3, 0);
    expect_text(report, "waits.0.object", "table_lock");
    expect_near(report, "waits.0.count", 1200, 0);
    expect_near(report, "waits.0.credit_ns", 9e8, 0);
    expect_near(report, "gpu_samples.lines.0.share", 80, 0);
    expect_text(report, "gpu_samples.instructions.0.address", "0x104");
    expect_near(report, "runs.0.slowdown_pct", 12.5, 0);
    expect_near(report, "runs.0.probing_pct", 1.5, 0);
    expect_text(report, "void_trials.0.reason", "throttled");
    cr_expect(warning_in(report, "idle-target"));
}

Test(reading, an_address_that_a_tool_wrote_with_a_point)
{
    g_autofree char *text = fixture("every-record.jsonl");
    g_autofree char *pointed = replaced(text, "\"address\":260,", "\"address\":260.0,");
    cr_assert_str_neq(pointed, text);
    json_auto_t *report = report_of(pointed);
    expect_text(report, "gpu_samples.instructions.0.address", "0x104");
}

Test(reading, a_run_with_no_end_tells_its_cost_so_far)
{
    g_autofree char *text = fixture("every-record.jsonl");
    *strstr(text, "{\"type\":\"end\"") = '\0';
    json_auto_t *report = report_of(text);
    expect_near(report, "runs.0.slowdown_pct", 12.1, 0);
    expect_near(report, "runs.0.held_ns", 35e7, 0);
    cr_expect(warning_in(report, "unfinished"));
}

Test(reading, coz_in_each_dialect)
{
    g_autofree char *text = fixture("coz-text.coz");
    g_autofree char *json = fixture("coz-json.jsonl");
    g_autofree char *underscored = replaced(json, "-point", "_point");
    g_autofree char *old = fixture("coz-old.coz");
    expect_same_results(text, json, NULL);
    expect_same_results(text, underscored, NULL);

    json_auto_t *with_latency = report_of(text);
    expect_text(with_latency, "results.0.kind", "latency");
    expect_near(with_latency, "results.0.points.0.gain", 62.5, 0.001);

    json_auto_t *report = report_of(old);
    expect_text(report, "results.0.location", "app/work.c:12");
    expect_near(report, "results.0.line", 12, 0);
    expect_near(report, "results.0.sample_share", 75, 0);
    expect_near(report, "results.0.points.0.gain", 25, 0.001);
    expect_near(report, "results.0.points.0.trials", 3, 0);
    expect_near(report, "results.1.points.0.gain", -10, 0.001);
    cr_expect(warning_in(report, "wrapped-duration"));
}

Test(reading, files_as_editors_save_them)
{
    const char *const names[] = {"every-record.jsonl", "coz-text.coz", "coz-json.jsonl"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *clean = fixture(names[i]);
        g_autofree char *crlf = replaced(clean, "\n", " \r\n\r\n");
        g_autofree char *cr = replaced(clean, "\n", "\r");
        g_autofree char *marked = g_strconcat("\xef\xbb\xbf", clean, NULL);
        g_autofree char *unterminated = g_strndup(clean, strlen(clean) - 1);
        expect_same_results(clean, crlf, NULL);
        expect_same_results(clean, cr, NULL);
        expect_same_results(clean, marked, NULL);
        expect_same_results(clean, unterminated, NULL);
    }
}

Test(reading, damage_costs_only_its_own_record)
{
    const char *const cases[][3] = {
        {"every-record.jsonl", "{\"type\":\"trial\",\"blo", "torn-line"},
        {"every-record.jsonl", "{\"type\":\"future\",\"id\":[]}\n", "unknown-records"},
        {"every-record.jsonl", "rubbish\n[1]\n", "damaged-lines"},
        {"every-record.jsonl", "{'type':'trial','block':0,'location':9,'speedup':50,'points':[]}\n",
         "damaged-lines"},
        {"every-record.jsonl",
         "{'type':'trial','block':0,'location':0,'speedup':50,'points':[{'id':0,'count':1,'virtual_ns':1},"
         "{'id':1,'count':1,'virtual_ns':18446744073705875774}]}\n",
         "damaged-lines"},
        {"coz-old.coz",
         "experiment\tselected=app/log.c:5\tspeedup=0.35\tduration=9\nprogress-point\tname=app/"
         "main.c:9\tdelta=1",
         "torn-line"},
        {"coz-old.coz",
         "experiment\tselected=app/log.c:5\tspee\nprogress-point\tname=app/main.c:9\tdelta=1\n",
         "damaged-lines"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *clean = fixture(cases[i][0]);
        g_autofree char *damage = g_strdelimit(g_strdup(cases[i][1]), "'", '"');
        g_autofree char *damaged = g_strconcat(clean, damage, NULL);
        expect_same_results(clean, damaged, cases[i][2]);
    }
}

Test(reading, a_running_experiment_opens_at_any_byte)
{
    g_autofree char *text =
        sim_profile(&(struct sim){.blocks = 2, .locations = {{"f", 0.5, .speedups = {50}}}});
    for (size_t size = strchr(text, '\n') - text; size < strlen(text) - 1; size += 7) {
        g_autofree char *start = g_strndup(text, size);
        json_auto_t *report = report_of(start);
        cr_expect(warning_in(report, "unfinished"));
        if (!warning_in(report, "no-results"))
            expect_near(report, "results.0.points.0.gain", 25, 0.001);
    }
}

static void expect_refusal(const char *text, const char *cause)
{
    auto_profile profile = profile_new();
    struct error error = {""};
    cr_expect_lt(read_bytes(profile, text, strlen(text), &error), 0);
    cr_expect(g_str_has_prefix(error.text, "input ") && strstr(error.text, cause), "%s", error.text);
}

Test(reading, refusals_name_the_file_and_the_cause)
{
    g_autofree char *long_line = g_strnfill(PROFILE_MAX_LINE_BYTES + 1, 'x');
    g_autoptr(GString) rubbish = g_string_new("startup\ttime=1\n");
    for (int i = 0; i < 20000; i++)
        g_string_append(rubbish, "?\n");
    g_autoptr(GString) runs = g_string_new(NULL);
    for (int i = 0; i <= PROFILE_MAX_RUNS; i++)
        g_string_append(runs, "{\"type\":\"header\",\"format\":\"causald-profile\",\"version\":1}\n");
    expect_refusal(runs->str, "limit of 4096 runs");
    expect_refusal("\n\n", "empty");
    expect_refusal("name,count\nf,1\n", "not a profile");
    expect_refusal("{\"version\": 1, \"results\": []}\n", "not a profile");
    expect_refusal("{\"type\":\"header\",\"format\":\"causald-profile\",\"version\":4}\n", "version 4");
    expect_refusal("\xff\xfe{", "UTF-16");
    expect_refusal("\x1f\x8b\x09 not deflate at all", "damaged gzip");
    expect_refusal(long_line, "limit of 1 MiB");
    expect_refusal(rubbish->str, "damaged lines");
}
