/* Watch files, the search for their targets, the budget and the metrics. */
#include "base/files.h"
#include "daemon/control/watch/folder.h"
#include "daemon/control/watch/metrics.h"

#include <criterion/criterion.h>
#include <sys/stat.h>
#include <unistd.h>

#define auto_file __attribute__((cleanup(watch_file_clear))) struct watch_file

static char *root;
static struct error error;

static void make_root(void)
{
    root = g_dir_make_tmp(NULL, NULL);
    cr_assert_eq(chdir(root), 0);
}

static void remove_root(void)
{
    folder_remove(root);
    g_free(root);
}

TestSuite(watches, .init = make_root, .fini = remove_root);

static struct watch_file parsed(const char *text)
{
    struct watch_file file;
    cr_assert_eq(watch_file_parse("f", text, strlen(text), &file, &error), 0, "%s", error.text);
    return file;
}

static void expect_json(const json_t *value, const char *text)
{
    g_autofree char *dumped = json_dumps(value, JSON_COMPACT | JSON_SORT_KEYS);
    cr_expect_str_eq(g_strdelimit(dumped, "\"", '\''), text);
}

Test(watches, as_people_save_them)
{
    static const char *const texts[] = {
        "[Watch]\nUnit=a b\\x2dc\nLatency=in,out\nEvery=90s\nBudget=1%\n",
        "\xef\xbb\xbf[Watch]\r\nUnit=a b\\x2dc\r\nLatency=in, out\r\nEvery=1min 30s\r\nBudget=1 %",
        "# caf\xe9\r[Watch]\r\tUnit = 'a' \"b\\x2dc\" \rLatency=in out\rEvery=90\rBudget=1.0%\r; end",
        ("[Watch]\nUnit=gone\nUnit=\nUnit=a\\\n# why\n  b\\x2dc\nX-Owner=me\n[X-Tool]\nUnit=no\n"
         "[Watch]\nLatency=in,out\nEvery=1h\nEvery=1.5 minutes\nBudget=1%\\"),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        auto_file file = parsed(texts[i]);
        expect_json(file.patterns[WATCH_UNIT], "['a','b\\\\x2dc']");
        expect_json(
            file.options,
            "{'duration_ns':10000000000,'latency_begin':['in'],'latency_end':['out'],'method':'forecast'}");
        cr_expect(file.every_ns == 90 * NS_PER_S && file.budget == 0.01, "text %zu", i);
    }
}

Test(watches, defaults)
{
    auto_file plain = parsed("[Watch]\nComm=redis-server\n");
    auto_file paced = parsed("[Watch]\nComm=redis*\nEvery=6s\n");
    cr_expect(plain.budget == 0.005 && plain.every_ns == NS_PER_MINUTE && !watch_file_has_many(&plain));
    cr_expect(paced.budget == 0 && watch_file_has_many(&paced));
    cr_expect_eq(json_member_integer(paced.options, "duration_ns"), 3 * NS_PER_S);
}

Test(watches, faults_have_their_line)
{
    static const char *const cases[][2] = {
        {"", "f:1: it names no target"},
        {"Unit=a\n", "f:1: [Watch] was expected"},
        {"\n[Service]\n", "f:2: [Watch] was expected"},
        {"[Watch]\r\n\r\nunit=a\r\n", "f:3: there is no key unit="},
        {"[Watch]\nUnit: a\n", "f:2: 'Unit: a' is no setting"},
        {"[Watch]\nUnit=a,b\n", "f:2: 'a,b' is no name"},
        {"[Watch]\nComm=a # mine\n", "f:2: a comment needs"},
        {"[Watch]\nComm=\"a\n", "f:2: a quote"},
        {"[Watch]\nComm=caf\xe9\n", "f:2: this line is not in UTF-8"},
        {"[Watch]\nUnit=a \\\n b\nBudget=0.5\n", "f:4: Budget= takes a percentage"},
        {"[Watch]\nBudget=0,5%\n", "f:2: Budget= takes a percentage"},
        {"[Watch]\nEvery=often\n", "f:2: 'often' is no duration"},
        {"[Watch]\nEvery=0\n", "f:2: Every= must lie"},
        {"[Watch]\nEvery=2d\n", "f:2: Every= must lie"},
        {"[Watch]\nDuration=1h\n", "f:2: Duration= must lie"},
        {"[Watch]\nBusiest=0\n", "f:2: Busiest= takes a number"},
        {"[Watch]\nProgress=usdt:lonely\n", "f:2: "},
        {"[Watch]\nLatency=one\n", "f:2: Latency= takes two"},
        {"[Watch]\nMode=loop\n", "f:2: 'loop' is no mode"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        auto_file file = {0};
        cr_expect_lt(watch_file_parse("f", cases[i][0], strlen(cases[i][0]), &file, &error), 0);
        cr_expect(g_str_has_prefix(error.text, cases[i][1]), "%s", error.text);
    }
}

Test(watches, folder)
{
    g_file_set_contents("good.conf", "[Watch]\nUnit=a\n", -1, NULL);
    g_file_set_contents("other.conf", "[Watch]\nUnit=b\nBudget=2%\n", -1, NULL);
    g_file_set_contents("good.conf~", "junk", -1, NULL);
    g_file_set_contents(".hidden.conf", "junk", -1, NULL);
    g_file_set_contents("bad.conf", "junk", -1, NULL);
    cr_assert(symlink("/dev/null", "masked.conf") == 0 && mkfifo("pipe.conf", 0600) == 0);
    auto_json problems = json_array();
    g_autoptr(GPtrArray) watches = watch_folder_read(".", problems);
    expect_json(problems,
                "['./bad.conf:1: [Watch] was expected, not 'junk'','./pipe.conf: this is no plain file']");
    cr_assert_eq(watches->len, 2);
    cr_expect_eq(((struct watch *)watches->pdata[0])->share, 0.0025);
    cr_expect_eq(((struct watch *)watches->pdata[1])->share, 0.01);
}

static void make_cgroup(const char *path, bool populated, int cpu_s)
{
    g_autofree char *events = g_strconcat(path, "/cgroup.events", NULL),
                    *stat = g_strconcat(path, "/cpu.stat", NULL);
    g_autofree char *usage = g_strdup_printf("usage_usec %d000000\n", cpu_s);
    g_mkdir_with_parents(path, 0700);
    unlink(events);
    unlink(stat);
    g_file_set_contents(events, populated ? "populated 1\n" : "populated 0\n", -1, NULL);
    g_file_set_contents(stat, usage, -1, NULL);
}

static struct watch *watch_of(const char *text)
{
    struct watch_file file = parsed(text);
    return watch_new("w", &file);
}

static void expect_targets(struct watch *watch, int64_t now_s, const char *names)
{
    g_autoptr(GHashTable) found = finder_look(root, &watch->file);
    watch_see(watch, found, now_s * NS_PER_S);
    g_autoptr(GString) chosen = g_string_new(NULL);
    for (guint i = 0; i < watch->targets->len; i++) {
        const struct watched *target = watch->targets->pdata[i];
        if (target->chosen)
            g_string_append_printf(chosen, "%s%s", chosen->len ? " " : "", target->found.name);
    }
    cr_expect_str_eq(chosen->str, names);
}

Test(watches, targets)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(watch_free);
    g_ptr_array_add(all, watch_of("[Watch]\nUnit=shop@* mail\n"));
    g_ptr_array_add(all, watch_of("[Watch]\nCgroup=/pods/* /../../*/nothing\n"));
    g_ptr_array_add(all, watch_of("[Watch]\nBusiest=2\n"));
    const char *const paths[] = {"system.slice/system-shop.slice/shop@1.service", "system.slice/mail.service",
                                 "system.slice/causald.service", "system.slice/docker-1.scope", "pods/a"};
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
        make_cgroup(paths[i], true, 100);
    make_cgroup("pods/empty", false, 0);
    expect_targets(all->pdata[0], 0, "mail.service shop@1.service");
    expect_targets(all->pdata[1], 0, "/pods/a");
    expect_targets(all->pdata[2], 0, "");
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
        make_cgroup(paths[i], true, 101 + (int)i);
    expect_targets(all->pdata[2], 10, "docker-1.scope mail.service");

    make_cgroup(paths[1], false, 0);
    expect_targets(all->pdata[0], 10, "shop@1.service");
    cr_expect(watched_is_current(watch_find(all->pdata[0], "mail.service"), 10 * NS_PER_S));
    expect_targets(all->pdata[0], 100, "shop@1.service");
    cr_expect_null(watch_find(all->pdata[0], "mail.service"));
}

/* Three targets in two watches, for thirty days, with rounds that cost anything up to six seconds. */
Test(watches, budget_holds_and_all_get_turns)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GPtrArray) watches = g_ptr_array_new_with_free_func(watch_free);
    g_ptr_array_add(watches, watch_of("[Watch]\nUnit=a b\n"));
    g_ptr_array_add(watches, watch_of("[Watch]\nUnit=b\n"));
    watches_share_out(watches);
    make_cgroup("a.service", true, 0);
    make_cgroup("b.service", true, 0);
    expect_targets(watches->pdata[0], 0, "a.service b.service");
    expect_targets(watches->pdata[1], 0, "b.service");
    int64_t now = 0, cost_ns = 0, rounds = 0, rounds_of_a = 0;
    while (now < 30 * NS_PER_DAY) {
        struct turn turn = watches_turn(watches, now);
        cr_assert(turn.target || (rounds >= 3 && turn.next_ns > now), "each gets its first round at once");
        if (!turn.target) {
            now = turn.next_ns;
            continue;
        }
        int64_t cost = g_rand_int_range(random, 300, 6000) * NS_PER_MS;
        watch_charge(turn.watch, now, cost);
        turn.target->tried_ns = now;
        cost_ns += cost;
        rounds++;
        rounds_of_a += turn.target->found.name[0] == 'a';
        now += 11 * NS_PER_S;
    }
    cr_expect_float_eq((double)cost_ns / (double)now, 0.00495, 0.00006);
    cr_expect_float_eq((double)rounds_of_a / (double)rounds, 0.25, 0.02);
}

Test(watches, a_reload_forgets_neither_debts_nor_failures)
{
    static const char *const texts[] = {"[Watch]\nUnit=a\nBudget=1%\n", "[Watch]\nUnit=a\nBudget=2%\n",
                                        "[Watch]\nUnit=a\nBudget=2%\nProgress=mended\n"};
    g_autoptr(GPtrArray) versions = g_ptr_array_new_with_free_func(watch_free);
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        struct watch *version = watch_of(texts[i]);
        version->share = version->file.budget;
        g_ptr_array_add(versions, version);
    }
    struct watch *first = versions->pdata[0], *richer = versions->pdata[1], *mended = versions->pdata[2];
    make_cgroup("a.service", true, 0);
    expect_targets(first, 0, "a.service");
    watch_charge(first, 0, 3 * NS_PER_S);
    watched_fail(watch_find(first, "a.service"), "it is idle");

    watch_inherit(richer, first, 100 * NS_PER_S);
    cr_expect_float_eq((double)richer->paid_ns / NS_PER_S, 200, 0.001);
    cr_expect_eq(watch_find(richer, "a.service")->failures, 1);
    watch_inherit(mended, richer, 100 * NS_PER_S);
    cr_expect_float_eq((double)mended->paid_ns / NS_PER_S, 200, 0.001);
    cr_expect_null(watch_find(mended, "a.service"));
}

Test(watches, replicas_are_one_workload)
{
    static const struct {
        enum watch_kind kind;
        const char *name, *workload;
    } cases[] = {
        {WATCH_UNIT, "shop@eu-1.service", "shop@*.service"},
        {WATCH_UNIT, "php8.2-fpm.service", "php8.2-fpm.service"},
        {WATCH_CGROUP, "/system.slice/shop@1.service", "/system.slice/shop@*.service"},
        {WATCH_COMM, "shop-1", "shop-1"},
        {WATCH_POD, "prod/shop-7d4b9c66f5-x7k2p", "prod/shop-*"},
        {WATCH_POD, "prod/shop-admin-55c6f8bd9-qwrtz", "prod/shop-admin-*"},
        {WATCH_POD, "prod/agent-m4zv9", "prod/agent-*"},
        {WATCH_POD, "prod/nightly-29512345-m4zv9", "prod/nightly-*"},
        {WATCH_POD, "team-1/db-12", "team-1/db-*"},
        {WATCH_POD, "prod/shop-admin", "prod/shop-admin"},
        {WATCH_CONTAINER, "team-1/shop-7d4b9c66f5-x7k2p/worker-2", "team-1/shop-*/worker-2"},
        {WATCH_CONTAINER, "team-1/shop/worker-2", "team-1/shop/worker-2"},
        {WATCH_CONTAINER, "project-web-3", "project-web-*"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *workload =
            found_workload(&(struct found){.kind = cases[i].kind, .name = (char *)cases[i].name});
        cr_expect_str_eq(workload, cases[i].workload);
    }
}

static unsigned count_lines(const char *text, const char *start)
{
    unsigned count = 0;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++)
        count += g_str_has_prefix(*line, start);
    return count;
}

Test(watches, metrics)
{
    g_autoptr(GPtrArray) watches = g_ptr_array_new_with_free_func(watch_free);
    g_ptr_array_add(watches, watch_of("[Watch]\nUnit=a\n"));
    make_cgroup("a.service", true, 0);
    expect_targets(watches->pdata[0], 0, "a.service");
    json_t *rows = json_pack("[{ss sf sf sn}]", "location", "f\"} 1\n\\", "gain", 0.25, "low", -0.1, "high");
    json_array_append(rows, json_array_get(rows, 0));
    for (int i = 0; i < 1000; i++)
        json_array_append_new(rows, json_pack("{so sf}", "location", json_sprintf("g%d", i), "gain", 0.1));
    auto_json record =
        json_pack("{s{s[{so}] s[s]}}", "digest", "points", "rows", rows, "warnings", "busy-peer");
    struct watched *target = watch_find(watches->pdata[0], "a.service");
    watched_finish(target, record, 0);

    struct metrics_host host = {.watches = watches};
    g_autofree char *text = metrics_text(&host);
    cr_expect_eq(count_lines(text, "causald_gain_ratio{watch=\"w\",location=\"f\\\"} 1\\\\x0a\\\\\"} 0.25"),
                 1, "%s", text);
    cr_expect(g_regex_match_simple("^causald_gain_low_ratio.* 0$", text, G_REGEX_MULTILINE, 0));
    cr_expect_eq(count_lines(text, "causald_gain_high_ratio"), 0);
    cr_expect_eq(count_lines(text, "causald_gain_ratio"), 29);
    cr_expect_eq(count_lines(text, "causald_round_warning_info{watch=\"w\",code=\"busy-peer\"} 1"), 1);

    cr_expect_eq(count_lines(text, "causald_headroom_ratio"), 0);

    json_t *endpoints = json_array();
    for (int i = 0; i < 1000; i++)
        json_array_append_new(endpoints, json_pack("{so sf sn sO}", "name", json_sprintf("GET /%d", i), "p99",
                                                   2.5, "mean", "rows", rows));
    json_object_set_new(json_object_get(record, "digest"), "service",
                        json_pack("{sf sf ss so}", "per_second", 300.0, "capacity", 400.0, "limit",
                                  "the CPUs", "endpoints", endpoints));
    watched_finish(target, record, 0);
    g_autofree char *serving = metrics_text(&host);
    cr_expect_eq(count_lines(serving, "causald_headroom_ratio{watch=\"w\"} 0.25"), 1, "%s", serving);
    cr_expect_eq(count_lines(serving, "causald_capacity_limit_info{watch=\"w\",limit=\"the CPUs\"} 1"), 1);
    cr_expect_eq(count_lines(serving, "causald_endpoint_p99_seconds{watch=\"w\",endpoint=\"GET /9\"} 2.5"),
                 1);
    cr_expect_eq(count_lines(serving, "causald_endpoint_p99_seconds"), 10);
    cr_expect_eq(count_lines(serving, "causald_endpoint_mean_seconds"), 0);
    cr_expect_eq(count_lines(serving, "causald_endpoint_gain_ratio"), 20);

    for (int i = 0; i < WATCH_MAX_FAILURES; i++)
        watched_fail(target, "it is idle");
    g_autofree char *failing = metrics_text(&host);
    cr_expect_eq(count_lines(failing, "causald_gain_ratio"), 0);
    cr_expect_eq(count_lines(failing, "causald_target_failures{watch=\"w\"} 3"), 1);
}
