#include "tests/unit/report/support.h"

#include "base/text.h"

static void expect_harmless(const char *output, const char *allowed)
{
    cr_assert(g_utf8_validate(output, -1, NULL));
    for (const char *next = output; *next; next = g_utf8_next_char(next)) {
        gunichar c = g_utf8_get_char(next);
        cr_assert(strchr(allowed, *next) || (!g_unichar_iscntrl(c) && c != 0x202e), "U+%04X in %s", c,
                  output);
    }
}

static char *unwrapped(const char *text)
{
    g_autoptr(GRegex) spaces = g_regex_new("\\s+", 0, 0, NULL);
    return g_regex_replace_literal(spaces, text, -1, 0, " ", 0, NULL);
}

Test(text, escapes_are_spelt_out)
{
    g_autofree char *safe = text_for_terminal("a\tb\033[0m\xc2\x9b\xff é\xe2\x80\x8f");
    cr_expect_str_eq(safe, "a\\x09b\\x1b[0m\\x9b\xef\xbf\xbd é\\u200f");
}

Test(text, says_it_all_in_80_columns)
{
    g_autofree char *profile = fixture("every-record.jsonl");
    g_autofree char *text = rendered(profile, render_text);
    g_autofree char *flowing = unwrapped(text);
    cr_expect(g_str_has_prefix(
                  text, "Making parse 50% faster would raise the throughput of reply by 33% (31 to 36).\n"),
              "%s", text);
    const char *const phrases[] = {
        "1 parse 15.0% +25.0% 23.5 to 26.5 ▃▆▇▇████ flat >50%",
        "checksum has 50% of the samples",
        "Making grab_lock 50% faster would cost 10.0% more time",
        "Making checksum 50% faster would cut the latency of accept,reply",
        "table_lock is waited for in pthread_mutex_lock by grab_lock: 1200 calls took 2.4 s",
        "50.0% blur 0x104 s_waitcnt vmcnt(0)",
        "slowed the target by 12.5%",
        "[idle-target]",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(phrases); i++)
        cr_expect(strstr(flowing, phrases[i]), "no \"%s\" in\n%s", phrases[i], text);

    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++)
        cr_expect_leq(g_utf8_strlen(*line, -1), 80, "%s", *line);
}

Test(text, wide_names_keep_the_columns)
{
    g_autofree char *profile = sim_profile(
        &(struct sim){.blocks = 3, .locations = {{"解析解析解析解析解析", 0.5, .speedups = {50}}}});
    g_autofree char *text = rendered(profile, render_text);
    cr_expect(strstr(text, "  1 解析解析解析解析解析       0.0%"), "%s", text);
}

Test(formats, names_stay_text)
{
    const struct {
        render_fn *render;
        const char *allowed;
    } formats[] = {{render_text, "\n"}, {render_json, "\n"}, {render_folded, "\n"}, {render_coz, "\n\t"}};
    g_autofree char *profile = fixture("every-record.jsonl");
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        g_autofree char *output = rendered(profile, formats[i].render);
        expect_harmless(output, formats[i].allowed);
        cr_expect(strstr(output, "evil</"));
    }
    g_autofree char *page = rendered(profile, render_html);
    cr_expect(strstr(page, "evil\\u003c/script>"));
    cr_expect_not(strstr(page, "<img"));
}

Test(formats, folded_stacks_add_up)
{
    g_autofree char *profile = fixture("every-record.jsonl");
    g_autofree char *folded = rendered(profile, render_folded);
    cr_expect(
        g_regex_match_simple("\\At[^;\\n]+;main;evil[^;\\n]+ 20\\nworker;main;parse 150\\n\\z", folded, 0, 0),
        "%s", folded);

    g_autofree char *coz = fixture("coz-old.coz");
    g_autofree char *flat = rendered(coz, render_folded);
    cr_expect_str_eq(flat, "app/log.c:5 100\napp/work.c:12 300\n");
}

static const json_t *counterpart(const json_t *report, const json_t *result)
{
    g_autofree char *name = text_for_terminal(json_string_value(at(result, "location")));
    size_t i;
    const json_t *other;
    json_array_foreach(at(report, "results"), i, other)
        if (g_str_equal(name, json_string_value(at(other, "location"))) &&
            json_equal(at(other, "kind"), at(result, "kind")))
            return other;
    cr_assert_fail("%s was lost", name);
    return NULL;
}

static void expect_round_trip(const char *profile)
{
    g_autofree char *coz = rendered(profile, render_coz);
    json_auto_t *before = report_of(profile);
    json_auto_t *after = report_of(coz);
    cr_assert_gt(json_array_size(at(before, "results")), 1);
    cr_expect_not(warning_in(after, "damaged-lines"));
    size_t i, j;
    const json_t *result, *point;
    json_array_foreach(at(before, "results"), i, result) {
        const json_t *other = counterpart(after, result);
        expect_near(other, "sample_share", number_at(result, "sample_share"), 0.002);
        json_array_foreach(at(result, "points"), j, point) {
            const json_t *again = json_array_get(at(other, "points"), j);
            expect_near(again, "speedup", number_at(point, "speedup"), 0);
            expect_near(again, "trials", number_at(point, "trials"), 0);
            expect_near(again, "gain", number_at(point, "gain"), 0.002);
        }
    }
}

Test(formats, to_coz_and_back_gives_the_same_gains)
{
    const char *const names[] = {"every-record.jsonl", "coz-text.coz"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *profile = fixture(names[i]);
        expect_round_trip(profile);
    }
    for (unsigned seed = 0; seed < 10; seed++) {
        struct sim sim = {
            .seed = seed,
            .blocks = 9,
            .noise = 0.05,
            .drift = 0.3,
            .outliers = 0.1,
            .locations = {{"operator=", 0.7, .share = 30, .speedups = {7, 50, 100}},
                          {"phase", 0.5, .share = 10, .speedups = {50}, .blocks = 4, .trial_share = 50}}};
        g_autofree char *first = sim_profile(&sim);
        sim.cost_ns = 3e5;
        sim.locations[0].speedups[0] = 33;
        g_autofree char *second = sim_profile(&sim);
        g_autofree char *pooled = g_strconcat(first, second, NULL);
        expect_round_trip(pooled);
    }
}
