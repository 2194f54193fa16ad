#include "tests/unit/report/store.h"

#include "profile/events.h"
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

typedef void write_fn(const struct diff *diff, FILE *out);

static char *diff_between(const char *text, const char *after, const char *changed, write_fn *write)
{
    struct error error;
    auto_profile old_profile = profile_new();
    auto_profile new_profile = profile_new();
    cr_assert_eq(read_bytes(old_profile, text, strlen(text), &error), 0);
    cr_assert_eq(read_bytes(new_profile, after, strlen(after), &error), 0);
    auto_analysis old_analysis = analysis_new(old_profile);
    auto_analysis new_analysis = analysis_new(new_profile);
    g_autoptr(comparisons_t) comparisons = comparisons_new(old_analysis, new_analysis, changed);
    g_autoptr(GArray) worse = regressions_find(comparisons, 0);

    char *output;
    size_t size;
    FILE *out = open_memstream(&output, &size);
    write(&(struct diff){old_analysis, new_analysis, comparisons, worse, false, false}, out);
    fclose(out);
    return output;
}

static char *diff_of(const char *after, const char *changed, write_fn *write)
{
    g_autofree char *text = sim_profile(&before);
    return diff_between(text, after, changed, write);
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

Test(diff, came_true_only_where_no_gain_is_ruled_out)
{
    static const struct {
        struct estimate predicted, measured;
        const char *outcome;
    } cases[] = {
        {{25, 22, 28, 0}, {24, 20, 28, 0}, "came-true"},
        {{-9, -12, -6, 0}, {-8, -10, -6, 0}, "came-true"},
        {{25, 22, 28, 0}, {1, -50, 52, 0}, "inconclusive"},
        {{25, 22, 28, 0}, {25, -1, 51, 0}, "inconclusive"},
        {{25, 5, 45, 0}, {3, 1, 5, 0}, "inconclusive"},
        {{1.5, 1, 2, 0}, {0, -0.5, 0.5, 0}, "inconclusive"},
        {{20, -20, 60, 0}, {20, 18, 22, 0}, "inconclusive"},
        {{25, 22, 28, 0}, {25, NAN, NAN, 0}, "inconclusive"},
        {{25, 22, 28, 0}, {0, -5, 5, 0}, "fell-short"},
        {{25, 22, 28, 0}, {40, 35, 45, 0}, "exceeded"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        cr_expect_str_eq(outcome_name(outcome_judge(cases[i].predicted, cases[i].measured)), cases[i].outcome,
                         "case %zu", i);
}

/* A forecast of one thread that serves 3,200 requests. Each takes `usual_us`, and every 40th `slow_us` more.
 */
static char *served(unsigned seed, int usual_us, int slow_us)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GArray) events = g_array_new(false, false, sizeof(struct event));
    int64_t at_ns = 0;
    for (int i = 0; i < 3200; i++) {
        int64_t took_ns = (usual_us + g_rand_int_range(random, -20, 21) + (i % 40 ? 0 : slow_us)) * NS_PER_US;
        g_array_append_val(events, ((struct event){at_ns, 1, 0, .type = EVENT_PROGRESS}));
        for (int64_t ran_ns = g_rand_int_range(random, 1, 100000); ran_ns < took_ns; ran_ns += 100000)
            g_array_append_val(events, ((struct event){at_ns + ran_ns, 1, 1, .type = EVENT_SAMPLE}));
        g_array_append_val(events, ((struct event){at_ns + took_ns, 1, 1, .type = EVENT_PROGRESS}));
        at_ns += took_ns + 1;
    }
    g_autofree char *packed = events_encode((struct event *)(void *)events->data, events->len, 0);
    return g_strdelimit(
        g_strdup_printf(
            "{'type':'header','format':'causald-profile','version':1,'options':{'mode':'function'}}\n"
            "{'type':'point','id':0,'name':'in,out','kind':'latency'}\n"
            "{'type':'recording','cpus':1,'points':[{'id':0,'counter':0}]}\n"
            "{'type':'threads','first':1,'threads':[[1,true,'one']]}\n"
            "{'type':'location','id':1,'name':'serve','kind':'function'}\n"
            "{'type':'frame','id':1,'function':'serve','in_scope':true}\n"
            "{'type':'path','id':1,'frames':[1],'locations':[1]}\n"
            "{'type':'slice','use':'replayed','probed':true,'continues':false,'start_ns':0,'end_ns':%1$ld,"
            "'event_ns':0,'sample_ns':0,'trap_ns':[0,0,0],'count':%2$u,'events':'%3$s'}\n"
            "{'type':'recorded','whole':false}\n"
            "{'type':'samples','total':%4$u,'locations':[[1,%4$u]]}\n"
            "{'type':'stack','thread':'one','frames':[1],'count':%4$u,'period_ns':100000}\n"
            "{'type':'end','state':'finished'}\n",
            at_ns, events->len, packed, events->len - 6400),
        "'", '"');
}

static json_t *latency_diff(int usual_us, int slow_us)
{
    g_autofree char *old = served(1, 400, 1600), *new = served(2, usual_us, slow_us);
    g_autofree char *output = diff_between(old, new, NULL, diff_json);
    json_auto_t *document = json_loads(output, 0, NULL);
    return json_incref(at(document, "comparisons.0"));
}

Test(diff, latency_between_two_forecasts)
{
    json_auto_t *halved = latency_diff(200, 800), *same = latency_diff(400, 1600),
                *tail = latency_diff(360, 3200);
    expect_near(halved, "measured.low", 50, 1);
    expect_near(halved, "p99.before_ns", 2e6, 2e4);
    expect_near(halved, "p99.gain", 50, 1);
    expect_text(halved, "prediction.outcome", "came-true");
    cr_expect(number_at(same, "measured.low") < 0 && number_at(same, "measured.high") > 0);
    cr_expect(number_at(same, "p99.low") < 0 && number_at(same, "p99.high") > 0);
    expect_near(tail, "measured.gain", 0, 1);
    expect_near(tail, "p99.high", -78, 2);
}

static char *store_diff(struct store_change change, write_fn *write)
{
    g_autofree char *old = store_profile(true), *new = store_profile_after(change);
    return diff_between(old, new, NULL, write);
}

static json_t *store_json(struct store_change change)
{
    g_autofree char *output = store_diff(change, diff_json);
    return json_loads(output, 0, NULL);
}

static json_t *named_in(const json_t *document, const char *list, const char *name)
{
    const json_t *rows = at(document, list);
    json_foreach(row, rows)
        if (g_str_equal(json_string_value(at(row, "progress")), name))
            return row;
    return NULL;
}

#define point_in(document, name) named_in(document, "comparisons", name)

/* The app is busy for 8.6 ms in each round, and a checkout takes 5.2 ms. Both lose 3 ms. */
Test(diff, a_mended_query_of_a_service)
{
    json_auto_t *document = store_json((struct store_change){.query_us = -3000});
    const json_t *checkout = point_in(document, "POST /checkout");
    expect_near(checkout, "measured.gain", 57, 1.5);
    expect_near(checkout, "p50.gain", 59, 1.5);
    expect_near(checkout, "rate.after_per_second", 50, 0.5);
    expect_near(checkout, "prediction.gain", 57, 3);
    expect_text(checkout, "prediction.outcome", "came-true");
    expect_near(point_in(document, "GET /catalog"), "measured.gain", 0, 0.5);
    expect_near(point_in(document, "requests"), "measured.gain", 35, 3);
    cr_expect(json_is_null(at(checkout, "load")) && json_array_size(at(document, "worse")) == 0);
    g_autofree char *text = store_diff((struct store_change){.query_us = -3000}, diff_text);
    cr_expect(strstr(text, "POST /checkout\nThe prediction came true."), "%s", text);
}

Test(diff, a_slower_endpoint_and_one_that_went)
{
    json_auto_t *document = store_json((struct store_change){.query_us = 2000, .without_report = true});
    expect_text(document, "went.0.name", "GET /report");
    cr_expect_eq(json_array_size(at(document, "came")), 0);
    expect_near(named_in(document, "worse", "POST /checkout"), "at_least", 35, 6);
    cr_expect_null(named_in(document, "worse", "GET /catalog"));
}

static void expect_same_capacity(const json_t *document)
{
    const json_t *capacity = point_in(document, "requests");
    cr_expect(g_str_has_prefix(json_string_value(at(capacity, "load")) ?: "", "The load differs"));
    cr_expect(number_at(capacity, "same_load.low") < 0 && number_at(capacity, "same_load.high") > 0);
}

Test(diff, another_mix_is_said_and_changes_no_capacity)
{
    json_auto_t *document = store_json((struct store_change){.reports = 24});
    expect_same_capacity(document);
}

Test(diff, another_rate_is_said_and_is_no_regression)
{
    json_auto_t *document = store_json((struct store_change){.round_us = 20000});
    expect_same_capacity(document);
    cr_expect_eq(json_array_size(at(document, "worse")), 0);
    json_auto_t *both = store_json((struct store_change){.query_us = 4000, .round_us = 20000});
    cr_expect_lt(number_at(point_in(both, "POST /checkout"), "same_load.high"), -50);
}
