/* Which rounds `report --unit` takes, and what a watch keeps of each. */
#include "cli/report/rounds.h"
#include "analysis/digest.h"
#include "tests/unit/report/recorded.h"

/* The ids, apart by spaces, or the error. It is 10:00, and a round's id is its hour. */
static void expect_choice(struct rounds_request request, const char *expected)
{
    static const char *const rows[][4] = {
        {"shop", "unit", "shop.service", "aa11"},
        {"shop", "unit", "shop.service", "aa11"},
        {"all", "cgroup", "/system.slice/shop.service", "bb22"},
        {"all", "comm", "a-very-long-nam", "cc33"},
        {"shop", "unit", "shop.service", "bb22"},
        {"shop", "unit", "shop.service", "bb22"},
        {"shop", "unit", "shop.service", "bb22"},
        {"pods", "pod", "prod/cart", "dd44"},
    };
    auto_json rounds = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        json_array_append_new(rounds, json_pack("{so so ss ss ss ss++ ss}", "id", json_sprintf("%zu", i),
                                                "started", json_sprintf("2026-01-02T0%zu:00:00.000001Z", i),
                                                "watch", rows[i][0], "kind", rows[i][1], "name", rows[i][2],
                                                "target", rows[i][1], " ", rows[i][2], "build", rows[i][3]));
    g_autoptr(GDateTime) now = g_date_time_new_utc(2026, 1, 2, 10, 0, 0);
    __attribute__((cleanup(rounds_choice_clear))) struct rounds_choice choice = {0};
    struct error error;
    if (rounds_check(&request, &error) < 0 || rounds_choose(&request, rounds, now, &choice, &error) < 0) {
        cr_expect(!g_ascii_isdigit(*expected) && strstr(error.text, expected), "%s", error.text);
        return;
    }
    g_autofree char *ids = g_strjoinv(" ", choice.ids);
    cr_expect_str_eq(ids, expected);
}

Test(rounds, choice)
{
    expect_choice((struct rounds_request){.unit = "shop"}, "2 4 5 6");
    expect_choice((struct rounds_request){.unit = "shop.service", .since = "5h 30min"}, "5 6");
    expect_choice((struct rounds_request){.unit = "shop", .build = "aa"}, "0 1");
    expect_choice((struct rounds_request){.unit = "shop", .mix_builds = true, .most = 3}, "1 4 6");
    expect_choice((struct rounds_request){.watch = "shop", .since = "1d"}, "4 5 6");
    expect_choice((struct rounds_request){.cgroup = "/sys/fs/cgroup/system.slice/shop.service/"}, "2");
    expect_choice((struct rounds_request){.comm = "a-very-long-name"}, "3");
    expect_choice((struct rounds_request){.pod = "cart"}, "7");
    expect_choice((struct rounds_request){.pod = "prod/c*"}, "7");
    expect_choice((struct rounds_request){.unit = "sh*"}, "2 4 5 6");
    expect_choice((struct rounds_request){.cgroup = "system.slice/*"}, "2");
    expect_choice((struct rounds_request){.comm = "a-*"}, "3");
}

Test(rounds, refusals)
{
    expect_choice((struct rounds_request){.watch = "all"},
                  "choose one of --comm a-very-long-nam, --cgroup /system");
    expect_choice((struct rounds_request){.unit = "mail"},
                  "there are rounds of --pod prod/cart, --unit shop.service");
    expect_choice((struct rounds_request){.pod = "art"}, "no round of it");
    expect_choice((struct rounds_request){.unit = "shop", .since = "1h"}, "its last was at 2026-01-02T06:00");
    expect_choice((struct rounds_request){.unit = "shop", .build = "ff"}, "but of bb22");
    expect_choice((struct rounds_request){.unit = "shop", .since = "yesterday"}, "no duration");
    expect_choice((struct rounds_request){.since = "1d"}, "need --unit");
}

Test(rounds, digest)
{
    g_autofree char *stem = g_strnfill(300, 'x');
    g_autofree char *first = g_strconcat(stem, "1", NULL), *second = g_strconcat(stem, "2", NULL);
    g_autofree char *text = recorded_profile(&(struct recorded){
        .functions = {{"log", NULL, 2, 1200}, {first, NULL, 1, 500}, {second, NULL, 1, 1500}},
        .warning = "lost-records"});
    struct error error;
    auto_profile profile = profile_new();
    auto_json digest = NULL;
    cr_assert_eq(read_bytes(profile, text, strlen(text), &error) ?: digest_make(profile, &digest, &error), 0);
    expect_text(digest, "warnings.0", "lost-records");
    expect_near(digest, "cpus", 1.6, 0.01);
    expect_near(digest, "fidelity", 1, 0.01);
    expect_near(digest, "points.0.rows.0.gain", 0.375, 0.005);
    expect_near(digest, "points.0.rows.1.gain", 0.125, 0.005);
    expect_text(digest, "points.0.rows.2.location", "log");
    expect_near(digest, "points.0.rows.2.gain", 0, 0.001);
    expect_near(digest, "points.0.rows.2.cpu_saved", 0.1875, 0.005);
    const json_t *name = at(digest, "points.0.rows.0.location");
    cr_expect(json_string_length(name) <= DIGEST_NAME_BYTES &&
              !json_equal(name, at(digest, "points.0.rows.1.location")));
}
