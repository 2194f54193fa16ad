#include "render/text/text_service.h"

#include "render/remarks.h"
#include "render/service_words.h"
#include "render/text/text_ranking.h"
#include "render/text/waterfall.h"
#include "render/words.h"

#include <math.h>

#define LEADING_POOLS 8
#define LEAST_OUTSIDE_SHARE 1.0
#define LEAST_SPILL 2.0 /* points that another endpoint gains, for that to be said */

/* How many rows of each part are shown. */
struct lengths {
    size_t endpoints, ranking, others, capacity, timeline, outside, requests;
};

static void write_endpoints(struct page *page, const struct breakdowns *breakdowns,
                            const struct breakdown *only, size_t max_rows)
{
    static const struct page_column columns[] = {
        {"  Endpoint", -35}, {"A second", 8}, {"Mean", 8}, {"p50", 8}, {"p99", 8}, {"Share", 7}, {0}};
    page_end_line(page);
    page_titles(page, columns);
    size_t rows = 0;
    ptr_array_foreach(const struct breakdown, breakdown, breakdowns->endpoints) {
        const struct endpoint *endpoint = breakdown->endpoint;
        if ((only && only != breakdown) || ++rows > max_rows)
            continue;
        page->padding = 2;
        page_row_text(page, columns[0].width + 2, endpoint->point->label);
        page_cell(page, STYLE_PLAIN, columns[1].width, "%s", words_count(endpoint->per_second).text);
        page_cell(page, STYLE_PLAIN, columns[2].width, "%s", words_duration(endpoint->mean_ns).text);
        page_cell(page, STYLE_PLAIN, columns[3].width, "%s", words_duration(endpoint->p50_ns).text);
        page_cell(page, STYLE_PLAIN, columns[4].width, "%s", words_duration(endpoint->p99_ns).text);
        page_cell(page, STYLE_PLAIN, columns[5].width, "%s", words_percent(breakdown->time_share).text);
        page_end_line(page);
    }
    page_more(page, rows, max_rows);
    page_paragraph(page, STYLE_DIM, "    ", "Share: of all the time that users wait.");
}

static void write_held(struct page *page, const GArray *all, size_t max_rows)
{
    for (guint i = 0; i < MIN(all->len, max_rows); i++) {
        g_autofree char *remark = service_words_held(&g_array_index(all, struct held, i));
        page_paragraph(page, STYLE_DIM, "    ", "%s", remark);
    }
    page_more(page, all->len, max_rows);
}

/* What the same change brings the endpoints that only queue behind it. */
static void append_spill(GString *text, const struct analysis *analysis, const struct result *leader)
{
    const struct result *best = NULL;
    unsigned count = 0;
    ptr_array_foreach(const struct result, result, analysis->results)
        if (result->location == leader->location && result != leader && result->indirect &&
            result->common.gain >= LEAST_SPILL) {
            best = best && best->common.gain >= result->common.gain ? best : result;
            count++;
        }
    if (count == 1)
        g_string_append_printf(text, " By queueing less, %s would gain %.0f%% too.", best->point->label,
                               best->common.gain);
    else if (count)
        g_string_append_printf(text, " By queueing less, %u other endpoints would gain too, %s most: %.0f%%.",
                               count, best->point->label, best->common.gain);
}

/* The change that saves most of the endpoint's own time, unless that is the leader. */
static void append_own_best(GString *text, const struct analysis *analysis, const struct profile_point *point)
{
    const struct result *leader = analysis_leader(analysis, point), *best = leader;
    ptr_array_foreach(const struct result, result, analysis->results)
        if (result->point == point && result->verdict == VERDICT_GAIN && result->own_share > best->own_share)
            best = result;
    if (best == leader)
        return;
    g_autofree char *about = remarks_about(analysis, best);
    g_string_append_printf(text, " Of its own work, %s takes most, and would gain %s.%s%s",
                           best->location->label, words_percent(best->common.gain).text, about ? " " : "",
                           about ?: "");
}

static void write_answer(struct page *page, const struct analysis *analysis,
                         const struct profile_point *point, bool is_first)
{
    const struct result *leader = analysis_leader(analysis, point);
    g_autofree char *answer = remarks_answer(analysis, point);
    g_autoptr(GString) text = g_string_new(NULL);
    if (is_first)
        g_string_printf(text, "%s costs users the most time. ", point->label);
    g_string_append(text, answer);
    if (leader && leader->verdict == VERDICT_GAIN)
        append_spill(text, analysis, leader);
    if (leader && leader->indirect)
        append_own_best(text, analysis, point);
    page_end_line(page);
    page_paragraph(page, STYLE_BOLD, "", "%s", text->str);
}

static void write_other(struct page *page, const struct analysis *analysis, const struct profile_point *point)
{
    const struct result *leader = analysis_leader(analysis, point);
    g_autoptr(GString) text =
        g_string_new(leader ? "no change brings a certain gain." : "only its latency is known.");
    if (leader && leader->verdict == VERDICT_GAIN) {
        g_autofree char *about = leader->indirect ? NULL : remarks_about(analysis, leader);
        g_string_printf(text, "%s %u%% %s gains %s%s.%s%s", leader->location->label, leader->common_speedup,
                        g_str_equal(leader->location->kind, "wait") ? "shorter" : "faster",
                        words_percent(leader->common.gain).text, leader->indirect ? ", by queueing less" : "",
                        about ? " " : "", about ?: "");
        if (leader->indirect)
            append_own_best(text, analysis, point);
    }
    page_paragraph(page, STYLE_PLAIN, "- ", "%s: %s", point->label, text->str);
}

static void write_others(struct page *page, const struct analysis *analysis, size_t max_rows)
{
    const GPtrArray *all = analysis->breakdowns->endpoints;
    if (all->len == 1)
        return;
    page_heading(page, "The best change for each other endpoint");
    for (size_t i = 1; i < all->len && i <= max_rows; i++)
        write_other(page, analysis, ((const struct breakdown *)all->pdata[i])->endpoint->point);
    page_more(page, all->len - 1, max_rows);
    page_paragraph(page, STYLE_DIM, "    ",
                   "`causalctl report FILE --endpoint NAME` tells all about one endpoint.");
}

static void write_slowest(struct page *page, const struct breakdown *breakdown, size_t max_rows)
{
    static const struct page_column columns[] = {{"Took", 9}, {"Came at", 8}, {"Longest part", 12}, {0}};
    if (!max_rows)
        return;
    page_end_line(page);
    page_titles(page, columns);
    for (guint i = 0; i < MIN(breakdown->requests->len, max_rows); i++) {
        g_autoptr(journey_t) journey = journey_new(breakdown, breakdown->requests->pdata[i]);
        const struct expense *most = journey_dearest(journey);
        g_autofree char *what = most ? service_words_span(&most->longest, expense_function(most)) : NULL;
        page_cell(page, STYLE_PLAIN, columns[0].width, "%s", words_duration(journey->request->took_ns).text);
        page_cell(page, STYLE_PLAIN, columns[1].width, "%.2f s", journey->request->at_ns / NS_PER_S);
        page_cell(page, STYLE_PLAIN, columns[2].width, "%s", most ? words_duration(most->all.ns).text : "-");
        page_cell(page, STYLE_PLAIN, -48, "%s", what ?: "");
        page_end_line(page);
    }
}

static void write_tail(struct page *page, const struct breakdowns *breakdowns,
                       const struct breakdown *breakdown, const struct lengths *lengths)
{
    auto_tail tail = tail_find(breakdowns, breakdown);
    if (!tail.example)
        return;
    g_autofree char *title = g_strconcat("The slowest requests of ", breakdown->endpoint->point->label, NULL);
    page_heading(page, title);
    if (tail.causes->len)
        page_paragraph(page, STYLE_PLAIN, "  ",
                       "The slowest %u of %u took %s, and the others %s. The difference:", breakdown->slow,
                       breakdown->requests->len, words_duration(breakdown->whole.slow.ns).text,
                       words_duration(breakdown->whole.usual.ns).text);
    array_foreach(const struct cause, cause, tail.causes) {
        g_autofree char *how = service_words_cause(cause);
        page_paragraph(page, STYLE_PLAIN, "  - ", "%s %s", words_duration(cause->extra_ns).text, how);
    }
    page_paragraph(page, STYLE_PLAIN, "  ",
                   "This one took %s:", words_duration(tail.example->request->took_ns).text);
    waterfall_draw(page, tail.example, lengths->timeline);
    write_slowest(page, breakdown, lengths->requests);
}

static bool leads_an_endpoint(const struct analysis *analysis, const struct profile_location *location)
{
    ptr_array_foreach(const struct breakdown, breakdown, analysis->breakdowns->endpoints) {
        const struct result *leader = analysis_leader(analysis, breakdown->endpoint->point);
        if (leader && leader->location == location && !leader->indirect)
            return true;
    }
    return false;
}

static void write_pools(struct page *page, const GArray *pools, size_t max_rows)
{
    page_titles(page, (struct page_column[]){{"  Pool", -39}, {"Threads", 7}, {"Busy", 6}, {0}});
    for (size_t i = 0; i < MIN(pools->len, max_rows); i++) {
        const struct service_pool *pool = &g_array_index(pools, struct service_pool, i);
        page->padding = 2;
        page_row_text(page, -37, pool->name);
        if (pool->on_demand) {
            page_cell(page, STYLE_PLAIN, -40, "one for each connection, %u at once", pool->threads);
        } else {
            page_cell(page, STYLE_PLAIN, 7, "%u", pool->threads);
            page_cell(page, STYLE_PLAIN, 6, "%.0f%%", 100 * pool->busy);
        }
        page_end_line(page);
    }
    page_more(page, pools->len, max_rows);
}

static void write_capacity(struct page *page, const struct analysis *analysis, size_t max_rows)
{
    const struct service *service = analysis->forecaster->service;
    const struct result *leader = analysis_leader(analysis, service->point);
    bool told = leader && leader->verdict == VERDICT_GAIN && !analysis->limits.quota &&
                leads_an_endpoint(analysis, leader->location);
    g_autofree char *answer = told ? words_promise(leader) : remarks_answer(analysis, service->point);
    g_autofree char *cpus = remarks_cpus(analysis, service->point);
    page_heading(page, service->point->throughput ? "More throughput for these clients" : "More capacity");
    page_paragraph(page, STYLE_PLAIN, "  ", "%s", answer);
    text_ranking_table(page, analysis, service->point, max_rows);
    if (cpus)
        page_paragraph(page, STYLE_PLAIN, "  ", "%s", cpus);
    write_pools(page, service->pools, MAX(max_rows, LEADING_POOLS));
    page_paragraph(page, STYLE_DIM, "    ",
                   "`causalctl whatif FILE --load 1.5 --threads NAME=N` tries more load or threads, and "
                   "`causalctl plan FILE "
                   "--p99 TIME` finds the changes that meet a target.");
}

static void write_outside(struct page *page, const GArray *all, size_t max_rows)
{
    guint count = 0;
    while (count < all->len &&
           (max_rows == SIZE_MAX || g_array_index(all, struct outside, count).share >= LEAST_OUTSIDE_SHARE))
        count++;
    if (count)
        page_heading(page, "Not recorded");
    for (guint i = 0; i < MIN(count, max_rows); i++) {
        g_autofree char *remark = service_words_outside(&g_array_index(all, struct outside, i), i == 0);
        page_paragraph(page, STYLE_PLAIN, "  ", "%s", remark);
    }
    page_more(page, count, max_rows);
}

void text_service(struct page *page, const struct analysis *analysis, const struct render_options *options)
{
    static const struct lengths brief = {10, 6, 5, 4, 9, 3, 0}, of_one = {1, 15, 0, 0, 20, 3, 5},
                                whole = {SIZE_MAX, SIZE_MAX, SIZE_MAX, SIZE_MAX, SIZE_MAX, SIZE_MAX, 20};
    const struct lengths *lengths = options->all ? &whole : options->endpoint ? &of_one : &brief;
    const struct breakdowns *breakdowns = analysis->breakdowns;
    const struct breakdown *chosen = options->endpoint ?: breakdowns->endpoints->pdata[0];
    const struct profile_point *point = chosen->endpoint->point;
    bool saturated = analysis->forecaster->service->saturated;
    g_autofree char *state = service_words_state(analysis->forecaster->service);
    page_paragraph(page, STYLE_BOLD, "", "%s", state);
    write_endpoints(page, breakdowns, options->endpoint, lengths->endpoints);
    if (!options->endpoint)
        write_held(page, analysis->forecaster->service->held, lengths->endpoints);
    /* Whoever runs a benchmark asks about capacity. */
    if (!options->endpoint && saturated)
        write_capacity(page, analysis, MAX(lengths->ranking, of_one.ranking));
    write_answer(page, analysis, point, !options->endpoint && breakdowns->endpoints->len > 1);
    text_ranking_rows(page, analysis, point, lengths->ranking);
    write_tail(page, breakdowns, chosen, lengths);
    if (!options->endpoint)
        write_others(page, analysis, lengths->others);
    write_outside(page, breakdowns->outside, lengths->outside);
    if (!options->endpoint && !saturated)
        write_capacity(page, analysis, lengths->capacity);
    text_ranking_rest(page, analysis, point, lengths->ranking);
}
