#include "render/questions.h"

#include "render/remarks.h"
#include "render/service_words.h"
#include "render/text/terminal.h"
#include "render/words.h"

#include <math.h>

#define BAR_CELLS 30

static void write_answer(struct page *page, const struct profile_point *point, const struct answer *answer,
                         bool open_load)
{
    struct estimate gain = answer->gain;
    if (isnan(gain.gain)) {
        page_paragraph(page, STYLE_PLAIN, "", "%s was not passed while recording.", point->label);
        return;
    }
    g_autofree char *measure = words_measure(point);
    page_paragraph(page, STYLE_BOLD, "", "Gain in %s: %s (%s).", measure, words_gain(gain.gain).text,
                   words_interval(gain).text);
    if (open_load)
        page_paragraph(page, STYLE_PLAIN, "  ",
                       "The load sets this throughput, so only latency and CPU time can fall.");
    else if (words_is_rate(point) && gain.gain < 99)
        page_paragraph(page, STYLE_PLAIN, "  ", "Throughput would change by %s.",
                       words_gain(words_throughput(gain.gain)).text);
    if (!isnan(answer->p99.gain))
        page_paragraph(page, STYLE_PLAIN, "  ", "At the 99th percentile: %s (%s).",
                       words_gain(answer->p99.gain).text, words_interval(answer->p99).text);
}

static struct phrase time_or_dash(double ns)
{
    return isfinite(ns) ? words_duration(ns) : (struct phrase){"-"};
}

static void write_capacity(struct page *page, const struct service *service, const struct inquiry *inquiry)
{
    const struct headroom *headroom = &inquiry->headroom;
    g_autofree char *capacity = service_words_capacity(headroom);
    g_autoptr(GString) text = g_string_new(NULL);
    if (inquiry->load)
        g_string_printf(text,
                        "%g times the load is %s requests a second, which would be %s%.0f%% of capacity. ",
                        inquiry->load, words_count(inquiry->load * service->per_second).text,
                        inquiry->overloaded ? "too much: " : "",
                        100 * inquiry->load * service->per_second / headroom->per_second);
    if (loads_changes_service(inquiry))
        g_string_append_printf(
            text, "Capacity would go from %s to %s: %s.", words_count(service->headroom.per_second).text,
            capacity, words_gain(100 * (headroom->per_second / service->headroom.per_second - 1)).text);
    else
        g_string_append_printf(text, "Capacity is %s.", capacity);
    if (headroom->limit)
        g_string_append_printf(text, " What saturates first: %s.", headroom->limit);
    page_paragraph(page, STYLE_BOLD, "", "%s", text->str);
}

static void write_endpoints(struct page *page, const struct service *service, const struct inquiry *inquiry)
{
    static const struct page_column columns[] = {
        {"Endpoint", -22},    {"Mean now", 8}, {"then", 7}, {"Gain", 7},
        {"95% interval", 14}, {"p99 now", 8},  {"then", 7}, {0}};
    page_end_line(page);
    page_titles(page, columns);
    array_foreach(const struct endpoint, endpoint, service->endpoints) {
        struct latency then = loads_latency(endpoint, inquiry);
        struct estimate gain = inquiry->answers[endpoint->point->index].gain;
        page_row_text(page, columns[0].width, endpoint->point->label);
        page_cell(page, STYLE_PLAIN, columns[1].width, "%s", words_duration(endpoint->mean_ns).text);
        page_cell(page, STYLE_PLAIN, columns[2].width, "%s", time_or_dash(then.mean_ns).text);
        page_cell(page,
                  gain.low > 0    ? STYLE_GOOD
                  : gain.high < 0 ? STYLE_BAD
                                  : STYLE_PLAIN,
                  columns[3].width, "%s", isnan(gain.gain) ? "-" : words_gain(gain.gain).text);
        page_cell(page, STYLE_PLAIN, columns[4].width, "%s",
                  isnan(gain.low) ? "-" : words_interval(gain).text);
        page_cell(page, STYLE_PLAIN, columns[5].width, "%s", words_duration(endpoint->p99_ns).text);
        page_cell(page, STYLE_PLAIN, columns[6].width, "%s", time_or_dash(then.p99_ns).text);
        page_end_line(page);
    }
}

static double p99_at(const struct endpoint *endpoint, const GArray *curve, guint index)
{
    return loads_latency(endpoint, &g_array_index(curve, struct inquiry, index)).p99_ns;
}

static void write_curve(struct page *page, const struct service *service, const struct load_curves *curves)
{
    const struct endpoint *endpoint = &g_array_index(service->endpoints, struct endpoint, 0);
    const GArray *after = curves->after ?: curves->before;
    double most_ns = 0;
    for (guint i = 0; i < after->len; i++)
        most_ns = fmax(most_ns, fmax(p99_at(endpoint, curves->before, i), p99_at(endpoint, after, i)));
    if (!(most_ns > 0))
        return;
    g_autofree char *title = g_strdup_printf("The p99 of %s against the load", endpoint->point->label);
    page_heading(page, title);
    page_titles(page,
                (struct page_column[]){
                    {"Load", 8}, {"A second", 9}, {"Now", 9}, {curves->after ? "Changed" : NULL, 9}, {0}});
    for (guint i = 0; i < after->len; i++) {
        double load = g_array_index(after, struct inquiry, i).load;
        double old_ns = p99_at(endpoint, curves->before, i), new_ns = p99_at(endpoint, after, i);
        g_autoptr(GString) bar = g_string_new(NULL);
        for (int cell = 0; cell < BAR_CELLS; cell++)
            g_string_append(bar, !(new_ns <= most_ns * cell / BAR_CELLS)   ? "█"
                                 : !(old_ns <= most_ns * cell / BAR_CELLS) ? "░"
                                                                           : "");
        page_cell(page, STYLE_PLAIN, 8, "%g×", load);
        page_cell(page, STYLE_PLAIN, 9, "%s", words_count(load * service->per_second).text);
        page_cell(page, STYLE_PLAIN, 9, "%s", isnan(old_ns) ? "too much" : words_duration(old_ns).text);
        if (curves->after)
            page_cell(page, STYLE_PLAIN, 9, "%s", isnan(new_ns) ? "too much" : words_duration(new_ns).text);
        page_cell(page, STYLE_DIM, -BAR_CELLS, "%s", bar->str);
        page_end_line(page);
    }
    page_end_line(page);
}

void whatif_text(const struct analysis *analysis, const struct inquiry *inquiry,
                 const struct load_curves *curves, FILE *out)
{
    struct page page = page_on(out);
    const struct service *service = analysis->forecaster->service;
    if (service) {
        write_capacity(&page, service, inquiry);
        write_endpoints(&page, service, inquiry);
        write_curve(&page, service, curves);
    }
    ptr_array_foreach(const struct profile_point, point, analysis->profile->points.rows)
        if (!point->endpoint && !point->capacity)
            write_answer(&page, point, &inquiry->answers[point->index],
                         limits_load_is_open(analysis->forecaster, point));
    if (inquiry->cpu_saved.gain > 0)
        page_paragraph(&page, STYLE_PLAIN, "", "The same work would need %s less CPU time (%s).",
                       words_percent(inquiry->cpu_saved.gain).text, words_interval(inquiry->cpu_saved).text);
    if (inquiry->cpus)
        page_paragraph(&page, STYLE_PLAIN, "", "%s", REMARKS_CPUS_CAVEAT);
}

/* As "A gain of 10% in the time for each page". */
static char *describe_goal(const struct goal *goal)
{
    g_autofree char *measure = words_measure(goal->point);
    GString *text = g_string_new(NULL);
    if (goal->gain && goal->gain < 100 && goal->point->capacity)
        g_string_printf(text, "A gain of %g%%, which is %s more capacity,", goal->gain,
                        words_percent(words_throughput(goal->gain)).text);
    else if (goal->gain)
        g_string_printf(text, "A gain of %g%% in %s", goal->gain, measure);
    else if (goal->p99_ns)
        g_string_printf(text, "A p99 of %s for %s", words_duration(goal->p99_ns).text,
                        goal->point->endpoint ? goal->point->label : "every endpoint");
    if (goal->load)
        g_string_append_printf(text, "%s %g times the load", text->len ? " at" : "Room for", goal->load);
    return g_string_free(text, false);
}

/* As "it is +8.0% (7.1 to 8.9)". */
static char *describe_state(const struct goal *goal, struct estimate gain, double p99_ns, double capacity)
{
    if (!goal->gain && !goal->p99_ns)
        return g_strdup_printf("capacity is %s a second", words_count(capacity).text);
    if (isnan(goal->gain ? gain.gain : p99_ns))
        return g_strdup("that load is beyond capacity");
    if (goal->gain)
        return g_strdup_printf("it is %s (%s)", words_gain(gain.gain).text, words_interval(gain).text);
    return g_strdup_printf("%s is %s", goal->point->endpoint ? "it" : "the highest",
                           words_duration(p99_ns).text);
}

static void write_verdict(struct page *page, const struct plan *plan)
{
    const struct goal *goal = &plan->goal;
    guint count = plan->steps->len, pools = 0;
    array_foreach(const struct plan_step, step, plan->steps)
        pools += step->pool != NULL;
    g_autofree char *wanted = describe_goal(goal);
    g_autofree char *last =
        describe_state(goal, plan->last.gain, plan->last.p99_ns, plan->last.headroom.per_second);
    g_autofree char *most =
        describe_state(goal, plan->most.gain, plan->most.p99_ns, plan->most.headroom.per_second);
    if (!plan->reached)
        page_paragraph(page, STYLE_BOLD, "", "%s is out of reach: with every location %g%% faster%s %s.%s",
                       wanted, goal->speedup, goal->threads ? " and twice the threads," : "", most,
                       count ? " These bring most of that." : "");
    else if (!count)
        page_paragraph(page, STYLE_BOLD, "", "%s takes no change: %s.", wanted, last);
    else if (pools)
        page_paragraph(page, STYLE_BOLD, "", "%s takes %u %s.", wanted, count,
                       count == 1 ? "change" : "changes");
    else
        page_paragraph(page, STYLE_BOLD, "", "%s takes %u %s made %g%% faster.", wanted, count,
                       count == 1 ? "location" : "locations", goal->speedup);
    if (plan->reached && pools && pools < count)
        page_paragraph(page, STYLE_PLAIN, "", "Each location is made %g%% faster.", goal->speedup);
}

static void write_step(struct page *page, const struct page_column *columns, const struct goal *goal,
                       const struct plan_step *step)
{
    g_autofree char *threads = step->pool ? g_strdup_printf("%u threads for %s, not %u", step->threads,
                                                            step->pool->name, step->pool->threads)
                                          : NULL;
    if (threads)
        page_row_text(page, columns[1].width, threads);
    else
        page_row_name(page, columns[1].width, step->subject->location->label);
    if (goal->gain) {
        bool known = !isnan(step->gain.gain);
        page_cell(page, STYLE_PLAIN, columns[2].width, "%s", known ? words_gain(step->gain.gain).text : "-");
        page_cell(page, STYLE_PLAIN, columns[3].width, "%s", known ? words_interval(step->gain).text : "-");
    } else {
        page_cell(page, STYLE_PLAIN, columns[2].width, "%s", time_or_dash(step->p99_ns).text);
        page_cell(page, STYLE_PLAIN, columns[3].width, "%s", words_count(step->headroom.per_second).text);
    }
    page_end_line(page);
}

void plan_text(const struct analysis *analysis, const struct plan *plan, FILE *out)
{
    const struct goal *goal = &plan->goal;
    const struct page_column columns[] = {{"#", 4},
                                          {goal->threads ? "Change" : "Location", -44},
                                          {goal->gain ? "Gain so far" : "p99 so far", 11},
                                          {goal->gain ? "95% interval" : "Capacity so far", 16},
                                          {0}};
    struct page page = page_on(out);
    write_verdict(&page, plan);
    if (!plan->steps->len)
        return;
    page_end_line(&page);
    page_titles(&page, columns);
    for (guint i = 0; i < plan->steps->len; i++) {
        page_cell(&page, STYLE_DIM, columns[0].width, "%u", i + 1);
        write_step(&page, columns, goal, &g_array_index(plan->steps, struct plan_step, i));
    }
    g_autoptr(GHashTable) told = g_hash_table_new(NULL, NULL);
    array_foreach(const struct plan_step, step, plan->steps) {
        struct call_cost call =
            step->subject ? breakdowns_call(analysis->breakdowns, goal->point, step->subject->location)
                          : (struct call_cost){0};
        g_autofree char *called = call.expense ? service_words_call(&call, goal->point) : NULL;
        if (called && g_hash_table_add(told, (void *)call.expense))
            page_paragraph(&page, STYLE_PLAIN, "  ", "%s %s %s.", step->subject->location->label,
                           subject_is_wait(step->subject) ? "is" : "makes", called);
    }
}
