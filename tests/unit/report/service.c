/* What is said of a service, on a made-up recording whose answers follow from store.h. */
#include "cli/report/service.h"
#include "analysis/subjects.h"
#include "base/json.h"
#include "render/questions.h"
#include "render/why_request.h"
#include "tests/unit/report/recorded.h"
#include "tests/unit/report/store.h"

#define CHECKOUT "POST /checkout"
#define CATALOG "GET /catalog"

struct opened {
    struct profile *profile;
    struct analysis *analysis;
};

static void opened_clear(struct opened *opened)
{
    analysis_free(opened->analysis);
    profile_free(opened->profile);
}

#define auto_opened __attribute__((cleanup(opened_clear))) struct opened

/* Takes the text. */
static struct opened open_text(char *text)
{
    g_autofree char *taken = text;
    struct error error;
    struct profile *profile = profile_new();
    cr_assert_eq(read_bytes(profile, taken, strlen(taken), &error), 0, "%s", error.text);
    return (struct opened){profile, analysis_new(profile)};
}

static json_t *store_report(bool with_db)
{
    g_autofree char *text = store_profile(with_db);
    return report_of(text);
}

/* The first that has the value, and the location unless that is NULL. */
static json_t *row_of(const json_t *rows, const char *key, const char *value, const char *location)
{
    json_foreach(row, rows)
        if (g_str_equal(json_member_text(row, key), value) &&
            (!location || g_str_equal(json_member_text(row, "location"), location)))
            return row;
    return NULL;
}

static json_t *result_of(const json_t *report, const char *point, const char *location)
{
    json_t *result = row_of(at(report, "results"), "progress", point, location);
    cr_assert(result, "%s has no row %s", point, location);
    return result;
}

static void expect_within(const char *text, const char *part)
{
    g_autoptr(GRegex) spaces = g_regex_new("\\s+", 0, 0, NULL);
    g_autofree char *line = g_regex_replace_literal(spaces, text, -1, 0, " ", 0, NULL);
    cr_expect(strstr(line, part), "no '%s' in:\n%s", part, text);
}

static const struct breakdown *endpoint_of(const struct analysis *analysis, const char *name)
{
    const struct breakdown *found;
    struct error error;
    cr_assert_eq(service_find_endpoint(analysis, name, &found, &error), 0, "%s", error.text);
    return found;
}

Test(service, the_json_has_its_state)
{
    auto_json report = store_report(true);
    expect_text(report, "progress.0.name", "requests");
    expect_text(report, "endpoints.0.name", CHECKOUT);
    expect_near(report, "endpoints.0.per_second", 50, 1);
    expect_near(report, "endpoints.0.p50_ns", 5.15e6, 0.1e6);
    expect_near(report, "endpoints.0.p99_ns", 12.2e6, 0.3e6);
    expect_near(report, "capacity.now_per_second", 101, 2);
    expect_near(report, "capacity.headroom", 2.24, 0.15); /* the app is held for 446 ms of each second */
    expect_within(json_member_text(at(report, "capacity"), "limit"), "app");
    expect_within(json_member_text(at(report, "progress.0"), "answer"), "raise capacity by");
    const json_t *curve = at(report, "endpoints.0.load_curve");
    cr_expect_gt(number_at(json_array_get(curve, json_array_size(curve) - 1), "p99_ns"),
                 number_at(curve, "0.p99_ns"));
}

Test(service, a_tier_is_charged_to_its_caller_and_hides_no_row)
{
    for (int with_db = 0; with_db <= 1; with_db++) {
        auto_json report = store_report(with_db);
        const json_t *best = result_of(report, CHECKOUT, NULL);
        expect_text(best, "location", "wait:checkout");
        expect_near(best, "line", 21, 0);
        expect_near(best, "own_share", 76, 2);
        expect_near(best, "ranked_by.gain", 38, 3);
        expect_within(
            json_member_text(at(best, "call"), "remark"),
            "the query at views.py:21, `SELECT … FROM orders WHERE customer = ?`, once a request, 4.0");
        expect_within(json_member_text(at(best, "call"), "remark"),
                      with_db ? "spent in heap_scan" : "/run/db.sock, which was not recorded");
        expect_text(report, "outside.0.address", with_db ? "10.0.0.9:443" : "/run/db.sock");
        expect_near(report, "outside.0.share", with_db ? 11.2 : 70.5, 2);
        cr_expect_eq(json_array_size(at(report, "outside")), with_db ? 1 : 2);
        cr_expect(row_of(at(report, "trees"), "progress", CHECKOUT, "wait:pass_on"),
                  "a proxy's call overlaps");
    }
}

Test(service, of_several_calls_the_dearest_is_named_and_an_n_plus_1_says_so)
{
    auto_json report = store_report(true);
    const json_t *call = at(result_of(report, CATALOG, "wait:catalog"), "call");
    expect_near(call, "line", 40, 0);
    expect_near(call, "per_request", 10, 0.01);
    cr_expect(json_member_true(call, "repeated"));
    expect_within(json_member_text(call, "remark"), "10 times a request (an N+1)");
    cr_expect_not(json_member_true(at(result_of(report, CHECKOUT, NULL), "call"), "repeated"));
}

Test(service, the_tail_says_what_it_queued_behind)
{
    auto_json report = store_report(true);
    const json_t *tail = at(report, "endpoints.0.tail");
    cr_expect_eq(json_array_size(at(tail, "causes")), 1);
    expect_text(tail, "causes.0.kind", "queued");
    expect_text(tail, "causes.0.tier", "app");
    expect_text(tail, "causes.0.behind", "GET /report");
    expect_near(tail, "causes.0.extra_ns", 7e6, 0.2e6);
    expect_near(row_of(at(tail, "example.spans"), "location", "heap_scan", NULL), "depth", 2, 0);
    const json_t *render = result_of(report, CHECKOUT, "render");
    expect_near(render, "own_share", 0, 0);
    cr_expect_gt(number_at(render, "points.4.p99.gain"), 25, "4 of 12 ms");
}

Test(service, the_text_leads_with_the_state_and_fits_the_terminal)
{
    g_autofree char *profile = store_profile(true), *text = rendered(profile, render_text);
    cr_expect(g_str_has_prefix(text, "The service answers 101 requests a second"), "%s", text);
    expect_within(text, "POST /checkout costs users the most time. Making wait:checkout 50% shorter");
    expect_within(text, "ms queued for app, behind GET /report (100%)");
    expect_within(text, "db runs heap_scan");
    expect_within(text, "10.0.0.9:443 is an outside service");
    cr_expect_not(strstr(text, "throughput"), "%s", text);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++)
        cr_expect_leq(g_utf8_strlen(*line, -1), 80, "%s", *line);
}

static json_t *whatif(const struct analysis *analysis, struct inquiry inquiry)
{
    forecaster_ask(analysis->forecaster, &inquiry, 1);
    g_autofree struct answer *answers = inquiry.answers;
    service_warn_of_overload(analysis, &inquiry);
    auto_load_curves curves = loads_curves(analysis->forecaster, &inquiry);
    return answers ? whatif_json(analysis, &inquiry, &curves) : NULL;
}

Test(service, beyond_capacity_there_is_no_latency_until_there_are_more_threads)
{
    auto_opened store = open_text(store_profile(true));
    auto_json wider = whatif(
        store.analysis, (struct inquiry){.load = 2.5, .pools = &(struct resizing){"a*", 2}, .pool_count = 1});
    expect_near(wider, "endpoints.0.per_second", 125, 3);
    cr_expect_gt(number_at(wider, "capacity.headroom"), 1.1);
    cr_expect_gt(number_at(wider, "endpoints.0.p99_ns"), 5e6);
    cr_expect_not(profile_has_warning(store.profile, "beyond-capacity"));

    auto_json over = whatif(store.analysis, (struct inquiry){.load = 2.5});
    cr_expect(json_is_null(at(row_of(at(over, "results"), "progress", CHECKOUT, NULL), "gain")));
    cr_expect(json_is_null(at(over, "endpoints.0.p99_ns")));
    cr_expect(profile_has_warning(store.profile, "beyond-capacity"));
}

static json_t *plan_for(const struct analysis *analysis, struct goal goal)
{
    goal.point = goal.point ?: analysis->forecaster->service->point;
    goal.speedup = 50;
    struct plan plan = plan_search(analysis->forecaster, &goal);
    json_t *document = plan_json(&plan);
    g_array_unref(plan.steps);
    return document;
}

Test(service, a_plan_meets_a_p99_or_makes_room)
{
    auto_opened store = open_text(store_profile(true));
    const struct profile_point *point = endpoint_of(store.analysis, CHECKOUT)->endpoint->point;
    auto_json met = plan_for(store.analysis, (struct goal){point, .p99_ns = 20e6});
    cr_expect(json_member_true(met, "reached") && !json_array_size(at(met, "steps")));
    auto_json one = plan_for(store.analysis, (struct goal){point, .p99_ns = 9e6});
    cr_expect(json_member_true(one, "reached") && json_array_size(at(one, "steps")) == 1);
    expect_text(one, "steps.0.location", "render");
    auto_json hopeless = plan_for(store.analysis, (struct goal){.p99_ns = 1e6});
    cr_expect_not(json_member_true(hopeless, "reached"));
    auto_json room = plan_for(store.analysis, (struct goal){.load = 2.4, .threads = true});
    cr_expect(json_member_true(room, "reached") && json_array_size(at(room, "steps")) == 1);
    cr_expect_geq(number_at(room, "capacity_per_second"), 2.4 * 101);
}

Test(service, why_takes_the_endpoint_that_spends_most_there)
{
    auto_opened store = open_text(store_profile(true));
    struct subject *subject;
    cr_assert_eq(subjects_find(store.analysis->forecaster, "index_scan", &subject, &(struct error){0}), 0);
    struct inquiry inquiry = {.changes = &(struct faster){subject, FORECAST_SPEEDUP}, .count = 1};
    forecaster_ask(store.analysis->forecaster, &inquiry, 1);
    auto_why_request why = why_request_find(store.analysis, subject,
                                            store.analysis->forecaster->service->point, inquiry.answers);
    expect_within(why.sentence, "of the latency of GET /catalog");
    auto_json trace = why_request_trace(&why);
    cr_expect(row_of(at(trace, "traceEvents"), "name", "db runs index_scan", NULL));
    g_free(inquiry.answers);
    subject_free(subject);
}

Test(service, wrong_names_get_the_right_ones)
{
    auto_opened store = open_text(store_profile(true));
    cr_expect_eq(endpoint_of(store.analysis, "/checkout"), endpoint_of(store.analysis, CHECKOUT));
    struct error error;
    cr_expect_lt(
        service_find_endpoint(store.analysis, "GET /catalgo", &(const struct breakdown *){0}, &error), 0);
    expect_within(error.text, "has 'GET /catalog', ");
    struct inquiry inquiry = {.pools = &(struct resizing){"gunicorn*", 2}, .pool_count = 1};
    cr_expect_lt(service_check_inquiry(store.analysis, &inquiry, &error), 0);
    expect_within(error.text, "'app' (1)");

    auto_opened batch =
        open_text(recorded_profile(&(struct recorded){.functions = {{"work", NULL, 1, 500}}}));
    cr_expect_lt(service_check_inquiry(batch.analysis, &(struct inquiry){.load = 2}, &error), 0);
    expect_within(error.text, "--load needs requests");
}

Test(service, rounds_at_different_loads_have_the_capacity_that_each_has)
{
    g_autofree char *busy = store_profile(true),
                    *slow = store_profile_after((struct store_change){.round_us = 80000});
    g_autoptr(GString) later = g_string_new(slow);
    g_string_replace(later, "\"host\":", "\"started\":\"2026-01-01T00:00:00Z\",\"host\":", 1);
    auto_opened alone = open_text(g_strdup(busy));
    auto_opened both = open_text(g_strconcat(busy, later->str, NULL));
    double capacity = alone.analysis->forecaster->service->headroom.per_second;
    cr_expect_float_eq(both.analysis->forecaster->service->headroom.per_second, capacity, 0.05 * capacity);
}

Test(service, requests_that_outlast_the_slices_are_named)
{
    auto_opened whole = open_text(store_profile(true));
    cr_expect_not(profile_has_warning(whole.profile, "long-requests"));
    g_autofree char *text =
        store_profile_after((struct store_change){.without_report = true, .reports_outlast = true});
    g_autofree char *report = rendered(text, render_json);
    expect_within(report, "long-requests");
    expect_within(report, "300 of 300 requests for GET /report");
}

static const struct endpoint *reports_of(const struct analysis *analysis)
{
    const struct breakdown *breakdown;
    cr_assert_eq(service_find_endpoint(analysis, "GET /report", &breakdown, &(struct error){0}), 0);
    return breakdown->endpoint;
}

Test(service, a_reply_after_its_slice_gives_the_latency)
{
    struct store_change change = {.without_report = true, .reports_outlast = true, .reports_ms = 700};
    auto_opened store = open_text(store_profile_after(change));
    const struct endpoint *reports = reports_of(store.analysis);
    cr_expect_float_eq(reports->mean_ns, 700e6, 1e3);
    cr_expect_float_eq(reports->per_second, 50, 0.1);
    cr_expect_null(analysis_leader(store.analysis, reports->point));
    g_autofree char *text = store_profile_after(change), *report = rendered(text, render_json);
    expect_within(report, "300 of 300 requests for GET /report took up to 700 ms");
    cr_expect_null(strstr(report, "no-results"));
}

static double checkout_gain(const struct analysis *analysis, const char *first, const char *second)
{
    struct subject *subjects[2] = {0};
    struct faster changes[2];
    for (int i = 0; i < 1 + !!second; i++) {
        cr_assert_eq(
            subjects_find(analysis->forecaster, i ? second : first, &subjects[i], &(struct error){0}), 0);
        changes[i] = (struct faster){subjects[i], 50};
    }
    struct inquiry inquiry = {.changes = changes, .count = 1 + !!second};
    forecaster_ask(analysis->forecaster, &inquiry, 1);
    g_autofree struct answer *answers = inquiry.answers;
    subject_free(subjects[0]);
    subject_free(subjects[1]);
    return answers[endpoint_of(analysis, CHECKOUT)->endpoint->point->index].gain.gain;
}

Test(service, one_change_with_a_call_and_its_code_counts_once_and_two_changes_twice)
{
    auto_opened store = open_text(store_profile(true));
    cr_expect_float_eq(checkout_gain(store.analysis, "call:all", NULL), 50, 2);
    cr_expect_float_eq(checkout_gain(store.analysis, "wait:checkout", "heap_scan"), 57, 3); /* 3 of 5.3 ms */
}

Test(service, rates_add_up_side_by_side_and_are_averaged_over_rounds)
{
    static const struct {
        const char *starts[3]; /* each takes 6 s */
        double rate, capacity; /* in those of one. A round's counts by its requests. */
    } rows[] = {{{"00", "01", "02"}, 3, 3},
                {{"00", "10", "20"}, 1, 1},
                {{"00", "01", "20"}, 1.5, 5.0 / 3},
                {{"00", "05", "10"}, 1, 1}};
    g_autofree char *one = store_profile(true);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        GString *all = g_string_new(NULL);
        for (size_t j = 0; j < 3; j++) {
            g_autofree char *header =
                g_strdup_printf("\"started\":\"2026-01-01T00:00:%sZ\",\"host\":", rows[i].starts[j]);
            g_autofree char *text = replaced(one, "\"host\":", header);
            g_string_append(all, text);
        }
        struct profile *profile = profile_new();
        cr_assert_eq(read_bytes(profile, all->str, all->len, &(struct error){0}), 0);
        struct forecaster *forecaster = forecaster_new(profile);
        const struct service *service = forecaster->service;
        cr_expect_float_eq(service->per_second / 101, rows[i].rate, 0.03, "row %zu", i);
        cr_expect_float_eq(service->headroom.per_second / rows[i].capacity, 226, 15, "row %zu", i);
        forecaster_free(forecaster);
        profile_free(profile);
        g_string_free(all, true);
    }
}

Test(service, more_requests_than_bytes_are_damage)
{
    for (unsigned count = 100; count <= 101; count++) {
        auto_opened store = open_text(store_profile_after((struct store_change){.first_count = count}));
        cr_expect_eq(profile_has_warning(store.profile, "damaged-recording"), count > 100);
        cr_expect_float_eq(store.analysis->forecaster->service->per_second, count > 100 ? 101 : 134, 2);
    }
}
