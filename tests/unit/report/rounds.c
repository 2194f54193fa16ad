/* Which rounds `report --unit` takes, and what a watch keeps of each. */
#include "cli/report/rounds.h"
#include "analysis/digest.h"
#include "base/span.h"
#include "tests/unit/report/recorded.h"
#include "tests/unit/report/store.h"

#include <sys/mman.h>
#include <unistd.h>

static const char *damaged = ""; /* the ids whose profile is empty, or has lost its recording */

static int fetch(const char *id, int *fd, G_GNUC_UNUSED struct error *failure,
                 G_GNUC_UNUSED struct error *error)
{
    g_autofree char *text = fixture("7235880-round/66bbc360.jsonl");
    size_t size = !strstr(damaged, id) ? strlen(text) : *id % 2 ? 0 : strcspn(text, "\n");
    *fd = memfd_create("round", 0);
    return write(*fd, text, size) < 0 ? -errno : 0;
}

/* It is 10:00, and a round's id is its hour. */
static int list(json_t **listed, G_GNUC_UNUSED struct error *error)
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
    json_t *rounds = *listed = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        json_array_append_new(rounds, json_pack("{so sI so ss ss ss ss++ ss}", "id", json_sprintf("%zu", i),
                                                "age_ns", (json_int_t)(10 - i) * NS_PER_HOUR, "started",
                                                json_sprintf("2026-01-02T0%zu:00:00.000001Z", i), "watch",
                                                rows[i][0], "kind", rows[i][1], "name", rows[i][2], "target",
                                                rows[i][1], " ", rows[i][2], "build", rows[i][3]));
    return 0;
}

/* The ids, apart by spaces, or the error. */
static void expect_choice(struct rounds_request request, const char *expected)
{
    __attribute__((cleanup(rounds_choice_clear))) struct rounds_choice choice = {0};
    struct error error;
    if (rounds_check(&request, &error) < 0 || rounds_choose(&request, list, fetch, &choice, &error) < 0) {
        cr_expect(!g_ascii_isdigit(*expected) && strstr(error.text, expected), "%s", error.text);
        return;
    }
    g_autofree char *ids = g_strjoinv(" ", choice.ids);
    cr_expect_str_eq(ids, expected);
    cr_expect(*damaged ? strstr(choice.damaged, damaged) != NULL : !choice.damaged);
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

Test(rounds, damaged_ones_are_named_and_block_nothing)
{
    damaged = "6, 5";
    expect_choice((struct rounds_request){.unit = "shop"}, "2 4");
    expect_choice((struct rounds_request){.unit = "shop", .most = 1}, "4");
    expect_choice((struct rounds_request){.unit = "shop", .since = "5h"}, "are damaged: 6, 5");
    damaged = "6, 5, 4";
    expect_choice((struct rounds_request){.watch = "shop"}, "0 1");
}

Test(rounds, remedies_name_the_keys_of_a_watch_file)
{
    g_autofree char *text = recorded_profile(&(struct recorded){.functions = {{"work", NULL, 1, 100}}});
    g_autofree char *round = g_strconcat(text, "{\"type\":\"round\",\"watch\":\"shop\"}\n", NULL);
    auto_json of_experiment = report_of(text);
    auto_json of_round = report_of(round);
    cr_expect(strstr(warning_in(of_experiment, "short-recording"), "longer --duration"));
    cr_expect(strstr(warning_in(of_round, "short-recording"), "longer Duration="));
    cr_expect_null(warning_in(of_round, "unknown-records"));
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

Test(rounds, digest_of_a_service)
{
    g_autofree char *text = store_profile(true);
    struct error error;
    auto_profile profile = profile_new();
    auto_json digest = NULL;
    cr_assert_eq(read_bytes(profile, text, strlen(text), &error) ?: digest_make(profile, &digest, &error), 0);
    cr_expect_eq(json_array_size(at(digest, "points")), 1);
    expect_text(digest, "points.0.name", "requests");
    expect_near(digest, "service.per_second", 101, 1);
    expect_near(digest, "service.capacity", 235, 10);
    expect_text(digest, "service.endpoints.0.name", "POST /checkout");
    expect_near(digest, "service.endpoints.0.p50", 0.0051, 0.0001);
    expect_near(digest, "service.endpoints.0.rows.0.gain", 0.39, 0.02);
    cr_expect_eq(json_array_size(at(digest, "service.endpoints.0.rows")), DIGEST_ROWS_PER_ENDPOINT);
    g_autofree char *all = json_dumps(digest, 0);
    cr_expect(!strstr(all, "wait:pass_on"), "a proxy's call would hide the rows behind it: %s", all);
}
