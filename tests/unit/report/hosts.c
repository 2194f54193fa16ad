/* Many hosts in one report: those that differ, what is cut so that all fit, and names by build id. */
#include "analysis/weights.h"
#include "profile/pooling.h"
#include "tests/unit/report/recorded.h"

#include <sys/mman.h>
#include <unistd.h>

/* A round takes as long as the first thread, with `parse_us` and 1,000 µs of its own. */
static void add_host(GString *text, const char *name, unsigned parse_us, bool whole)
{
    g_autofree char *one = recorded_profile(&(struct recorded){
        .functions = {{"parse", "main", 1, parse_us}, {"send", "main", 1, 1000}, {"log", "aside", 2, 300}},
        .parts = 4,
        .whole = whole});
    g_autofree char *host = g_strdup_printf("\"version\":1,\"host\":\"%s\"", name);
    g_autofree char *named = replaced(one, "\"version\":1", host);
    g_string_append(text, named);
}

static json_t *report_of_fleet(const unsigned *parse_us)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (unsigned i = 0; parse_us[i]; i++) {
        g_autofree char *name = g_strdup_printf("host%u", i);
        add_host(text, name, parse_us[i], false);
    }
    return report_of(text->str);
}

Test(hosts, one_differs)
{
    json_auto_t *report = report_of_fleet((unsigned[]){1000, 1100, 4000, 1000, 900, 0});
    expect_text(report, "hosts.0.host", "host2");
    cr_expect_eq(json_array_size(at(report, "hosts.0.differences")), 2);
    cr_expect_eq(json_array_size(at(report, "hosts.1.differences")), 0);
    const json_t *first = at(report, "hosts.0.differences.0");
    bool parse = g_str_equal(json_string_value(at(first, "location")), "parse");
    expect_near(first, "gain", parse ? 40 : 10, 0.5);
    expect_near(first, "others.gain", 25, 0.5);
}

/* Together they are long enough for slopes, which must give what replays do. */
Test(hosts, one_differs_among_many)
{
    unsigned parse_us[101] = {0};
    for (unsigned i = 0; i < 100; i++)
        parse_us[i] = i == 70 ? 4000 : 1000;
    json_auto_t *report = report_of_fleet(parse_us);
    expect_text(report, "hosts.0.host", "host70");
    cr_expect_eq(json_array_size(at(report, "hosts.1.differences")), 0);
    expect_near(report, "hosts.0.differences.0.others.gain", 25, 0.5);
    expect_near(report, "results.0.ranked_by.gain", 25, 1);
}

Test(hosts, none_differs)
{
    json_auto_t *alike = report_of_fleet((unsigned[]){1000, 1000, 1100, 0});
    json_auto_t *scattered = report_of_fleet((unsigned[]){500, 800, 1000, 1400, 2000, 0});
    json_auto_t *alone = report_of_fleet((unsigned[]){1000, 0});
    cr_expect_eq(json_array_size(at(alike, "hosts")), 3);
    cr_expect_eq(json_array_size(at(alike, "hosts.0.differences")), 0);
    cr_expect_eq(json_array_size(at(scattered, "hosts.0.differences")), 0);
    cr_expect_eq(json_array_size(at(alone, "hosts")), 0);
}

Test(hosts, in_text)
{
    g_autoptr(GString) text = g_string_new(NULL);
    add_host(text, "a", 1000, false);
    add_host(text, "b", 1000, false);
    add_host(text, "odd\\u001b[2J", 4000, false);
    g_autofree char *page = rendered(text->str, render_text);
    cr_expect(strstr(page, "1 of the 3 hosts differs") && strstr(page, "odd\\x1b[2J"), "%s", page);
}

static struct profile *pooled(const char *text, size_t events, size_t least_events)
{
    struct error error;
    auto_fd fd = memfd_create("profiles", 0);
    cr_assert_eq(write(fd, text, strlen(text)), (ssize_t)strlen(text));
    g_autoptr(pooling_t) pooling = pooling_new(events, least_events);
    struct profile *profile = profile_new();
    cr_assert_eq(profile_read_pooled(profile, pooling, fd, "input", &error), 0, "%s", error.text);
    if (!pooling_plan(pooling))
        return profile;
    profile_free(profile);
    profile = profile_new();
    cr_assert_eq(profile_read_pooled(profile, pooling, fd, "input", &error), 0, "%s", error.text);
    pooling_warn(pooling, profile);
    return profile;
}

static bool warns(const struct profile *profile, const char *code)
{
    json_auto_t *report = json_pack("{so}", "warnings", render_warnings_json(profile));
    return warning_in(report, code);
}

/* Each of a run's four slices has 1,350 events. */
Test(hosts, all_fit)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (int i = 0; i < 6; i++)
        add_host(text, (char[]){(char)('a' + i), 0}, 1000, i == 0);
    auto_profile roomy = pooled(text->str, 100000, 1000);
    cr_expect(roomy->slices == 24 && !roomy->warnings.rows->len);

    auto_profile cut = pooled(text->str, 5400 + 5 * 2000, 1000);
    cr_expect(cut->runs->len == 6 && cut->slices == 4 + 5 * 2, "%zu slices", cut->slices);
    cr_expect(warns(cut, "cut-recordings") && cut->warnings.rows->len == 1);
    auto_analysis analysis = analysis_new(cut);
    cr_expect_float_eq(((struct result *)analysis->results->pdata[0])->common.gain, 25, 0.5);

    auto_profile some = pooled(text->str, 5400 + 2 * 1400, 1000);
    cr_expect(some->runs->len == 3 && warns(some, "some-runs"), "%u runs", some->runs->len);
}

static struct profile *pooled_with_nameless(const char *build, unsigned end)
{
    g_autofree char *text = g_strdup_printf(
        "{'type':'header','format':'causald-profile','version':1}\n"
        "{'type':'module','id':7,'path':'/opt/app','build_id':'%s','in_scope':true}\n"
        "{'type':'location','id':1,'name':'app+0x100','kind':'function','function':'app+0x100','module':7}\n"
        "{'type':'frame','id':1,'function':'app+0x100','module':7,'address':260,'end':%u}\n"
        "{'type':'end','state':'finished'}\n"
        "{'type':'header','format':'causald-profile','version':1}\n"
        "{'type':'module','id':1,'path':'/usr/bin/app','build_id':'aa','in_scope':true}\n"
        "{'type':'location','id':1,'name':'parse','kind':'function','function':'parse','file':'p.c','module':"
        "1}\n"
        "{'type':'frame','id':1,'function':'before','module':1,'address':255}\n"
        "{'type':'frame','id':2,'function':'peek','outer':'parse','module':1,'address':300}\n"
        "{'type':'end','state':'finished'}\n",
        build, end);
    return pooled(g_strdelimit(text, "'", '"'), 1000, 1);
}

Test(hosts, names_by_build_id)
{
    auto_profile same = pooled_with_nameless("aa", 301);
    cr_expect(same->locations.rows->len == 1 && warns(same, "borrowed-names"));
    cr_expect_str_eq(((struct profile_location *)same->locations.rows->pdata[0])->name, "parse");
    cr_expect_str_eq(((struct profile_frame *)same->frames.rows->pdata[0])->function, "parse");

    auto_profile other_build = pooled_with_nameless("bb", 301);
    auto_profile next_function = pooled_with_nameless("aa", 300);
    cr_expect(other_build->locations.rows->len == 2 && !warns(other_build, "borrowed-names"));
    cr_expect_eq(next_function->locations.rows->len, 2);
}

/* `parse` has a fifth of its time under another caller. `log` has samples, but is not on the critical path.
 */
Test(weights, follow_gains_and_not_samples)
{
    g_autofree char *text = recorded_profile(&(struct recorded){
        .functions = {{"parse", "main", 1, 1600}, {"parse", "retry", 1, 400}, {"log", "aside", 2, 900}}});
    struct error error;
    auto_profile profile = profile_new();
    cr_assert_eq(read_bytes(profile, text, strlen(text), &error), 0);
    auto_analysis analysis = analysis_new(profile);
    g_autoptr(GArray) weights = weights_find(analysis);
    double main_share = 0, retry_share = 0, aside_share = 0;
    for (guint i = 0; i < weights->len; i++) {
        const struct weight *weight = &g_array_index(weights, struct weight, i);
        const char *caller = weight->frames[1]->function;
        *(g_str_equal(caller, "main")    ? &main_share
          : g_str_equal(caller, "retry") ? &retry_share
                                         : &aside_share) += weight->share;
    }
    cr_expect_float_eq(main_share, 0.4, 0.01);
    cr_expect_float_eq(retry_share, 0.1, 0.01);
    cr_expect_float_eq(aside_share, 0, 0.001);
}
