/* What users type: points, locations, durations and options. */
#include "base/options.h"
#include "base/spec.h"
#include "cli/client/usage.h"

#include <criterion/criterion.h>

Test(spec, points)
{
    static const struct {
        const char *text, *name;
        enum spec_kind kind;
        unsigned line;
    } cases[] = {
        {"main", "main", SPEC_FUNCTION, 0},
        {"ns::f", "ns::f", SPEC_FUNCTION, 0},
        {"ns::f2", "ns::f2", SPEC_FUNCTION, 0},
        {"gpu::launch", "gpu::launch", SPEC_FUNCTION, 0},
        {"syscall::Read", "syscall::Read", SPEC_FUNCTION, 0},
        {"my dir/a:b.c:12", "my dir/a:b.c", SPEC_LINE, 12},
        {"usdt:postgresql:query__done", "query__done", SPEC_USDT, 0},
        {"syscall:write", "write", SPEC_SYSCALL, 0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        auto_spec spec = {0};
        struct error error;
        cr_assert_eq(spec_parse_point(cases[i].text, &spec, &error), 0, "%s", cases[i].text);
        cr_expect_eq(spec.kind, cases[i].kind, "%s", cases[i].text);
        cr_expect_str_eq(spec.name, cases[i].name);
        cr_expect_eq(spec.line, cases[i].line);
    }
}

Test(spec, refusals)
{
    auto_spec spec = {0};
    struct error error;
    static const char *const points[] = {
        "", ":3", "a.c:0", "a.c:99999999999", "usdt:a", "usdt:a:", "usdt:a:b:c", "syscall:", "gpu:k"};
    for (size_t i = 0; i < G_N_ELEMENTS(points); i++)
        cr_expect_eq(spec_parse_point(points[i], &spec, &error), -EINVAL, "%s", points[i]);
    cr_expect_eq(spec_parse_location("syscall:read", &spec, &error), -EINVAL);
    cr_assert_eq(spec_parse_location("gpu:ns::k", &spec, &error), 0);
    cr_expect(spec.kind == SPEC_GPU && g_str_equal(spec.name, "ns::k"));
}

Test(duration, units)
{
    static const struct {
        const char *text;
        int64_t ms; /* 0: refused */
    } cases[] = {{"30s", 30000},    {"500ms", 500}, {"1.5m", 90000}, {"2min", 120000}, {"1m30s", 90000},
                 {"24h", 86400000}, {"7", 7000},    {"", 0},         {"-1s", 0},       {"0", 0},
                 {"25h", 0},        {"nan", 0},     {"5 apples", 0}, {".s", 0},        {"1e999", 0}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        int64_t duration_ns = 0;
        struct error error;
        cr_expect_eq(duration_parse(cases[i].text, &duration_ns, &error) == 0, cases[i].ms > 0, "%s",
                     cases[i].text);
        cr_expect_eq(duration_ns, cases[i].ms * NS_PER_MS, "%s", cases[i].text);
    }
}

static int parse_options(const char *text, struct options *options)
{
    auto_json json = json_loads(text, JSON_DECODE_ANY, NULL);
    cr_assert_not_null(json, "%s", text);
    struct error error;
    return options_from_json(json, options, &error);
}

Test(options, speedups_rise_without_repeats_or_baseline)
{
    auto_options options = {0};
    cr_assert_eq(parse_options("{\"speedups\": [50, 0, 20, 50], \"only\": [\"f\"]}", &options), 0);
    cr_expect(options.speedup_count == 2 && options.speedups[0] == 20 && options.speedups[1] == 50);
    cr_expect_str_eq(options.only[0], "f");
    cr_expect_null(options.progress[0]);
    cr_expect_eq(options.duration_ns, 60 * NS_PER_S);
    cr_expect_eq(options.method, METHOD_AUTO);
}

Test(options, trees_and_waits_are_locations)
{
    auto_options options = {0};
    cr_assert_eq(parse_options("{\"method\": \"auto\", \"only\": [\"wait:f\"]}", &options), 0);
    cr_expect_eq(options.method, METHOD_AUTO);
    struct error error;
    auto_spec tree = {0};
    auto_spec member = {0};
    cr_assert_eq(spec_parse_location("tree:ns::f", &tree, &error), 0);
    cr_expect(tree.kind == SPEC_TREE && g_str_equal(tree.name, "ns::f"));
    cr_assert_eq(spec_parse_location("tree::insert", &member, &error), 0);
    cr_expect_eq(member.kind, SPEC_FUNCTION);
}

Test(options, refusals)
{
    static const char *const cases[] = {
        "[]",
        "{\"max_slowdown\": 5}",
        "{\"max_slowdown_pct\": 0}",
        "{\"mode\": \"loop\"}",
        "{\"method\": \"guess\"}",
        "{\"method\": \"trials\", \"only\": [\"wait:f\"]}",
        "{\"only\": [\"tree:\"]}",
        "{\"progress\": [\"tree:f\"]}",
        "{\"speedups\": [101]}",
        "{\"speedups\": [0]}",
        "{\"speedups\": [1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21]}",
        "{\"duration_ns\": 86400000000001}",
        "{\"progress\": \"f\"}",
        "{\"progress\": [\"gpu:k\"]}",
        "{\"scope\": [1]}",
        "{\"latency_begin\": [\"f\"]}",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        cr_expect_eq(parse_options(cases[i], &(struct options){0}), -EINVAL, "%s", cases[i]);
}
