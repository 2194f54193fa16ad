#include "render/text/diff_service.h"

#include "render/words.h"

#include <math.h>

#define LEADING_ENDPOINTS 8

static bool is_sure(struct estimate gain)
{
    return gain.low > 0 || gain.high < 0;
}

static void write_capacity(struct page *page, const struct diff *diff, const struct comparison *comparison)
{
    const struct service *before = diff->before->forecaster->service,
                         *after = diff->after->forecaster->service;
    const struct shift *shift = &comparison->figures[FIGURE_MEAN];
    struct estimate gain = shift->same_load;
    struct estimate more = {words_throughput(gain.gain), words_throughput(gain.low),
                            words_throughput(gain.high), 0};
    page_paragraph(page, STYLE_BOLD, "", "Capacity went from %s to %s requests a second: %s (%s)%s%s.",
                   words_count(before->headroom.per_second).text,
                   words_count(after->headroom.per_second).text, words_gain(more.gain).text,
                   words_interval(more).text, diff->comparisons->demand.differs ? " for the same mix" : "",
                   is_sure(gain) ? "" : ", which may be chance");
    if (g_strcmp0(before->headroom.limit, after->headroom.limit) != 0)
        page_paragraph(page, STYLE_PLAIN, "", "Its limit has moved from %s to %s.", before->headroom.limit,
                       after->headroom.limit);
    g_autofree char *load = diff_load(diff, comparison);
    if (load)
        page_paragraph(page, STYLE_NOTICE, "", "%s", load);
}

static const struct page_column columns[] = {
    {"Endpoint", -24}, {"", -8}, {"Before", 8}, {"Now", 8}, {"Change", 8}, {"95% interval", 18}, {0},
};

static void write_row(struct page *page, const char *title, struct phrase before, struct phrase after,
                      struct estimate change, enum style style)
{
    page_cell(page, STYLE_PLAIN, columns[1].width, "%s", title);
    page_cell(page, STYLE_PLAIN, columns[2].width, "%s", before.text);
    page_cell(page, STYLE_PLAIN, columns[3].width, "%s", after.text);
    page_cell(page, style, columns[4].width, "%s", isnan(change.gain) ? "-" : words_gain(change.gain).text);
    page_cell(page, STYLE_DIM, columns[5].width, "%s",
              isnan(change.low) ? "too few" : words_interval(change).text);
    page_end_line(page);
}

static void write_endpoint(struct page *page, const struct comparison *comparison)
{
    struct rates rates = comparison->rates;
    page_row_name(page, columns[0].width, comparison->point->label);
    write_row(page, "a second", words_count(rates.before), words_count(rates.after),
              (struct estimate){rates.change, rates.low, rates.high, 0},
              rates.differs ? STYLE_NOTICE : STYLE_PLAIN);
    for (enum figure figure = 0; figure < FIGURES; figure++) {
        const struct shift *shift = &comparison->figures[figure];
        struct estimate gain = shift->same_load;
        page_cell(page, STYLE_PLAIN, columns[0].width, "%s", "");
        write_row(page, (const char *[FIGURES]){"mean", "p50", "p99"}[figure],
                  words_duration(shift->before_ns), words_duration(shift->after_ns),
                  (struct estimate){-gain.gain, -gain.high, -gain.low, 0},
                  !is_sure(gain)  ? STYLE_PLAIN
                  : gain.gain > 0 ? STYLE_GOOD
                                  : STYLE_BAD);
    }
}

static void write_lone(struct page *page, const char *lead, const GPtrArray *endpoints, bool all)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < endpoints->len; i++) {
        const struct endpoint *endpoint = endpoints->pdata[i];
        if (!all && i == LEADING_ENDPOINTS) {
            g_string_append_printf(text, ", and %u more", endpoints->len - i);
            break;
        }
        g_string_append_printf(text, "%s%s (%s a second, %s)", i ? ", " : "", endpoint->point->label,
                               words_count(endpoint->per_second).text,
                               words_duration(endpoint->mean_ns).text);
    }
    if (text->len)
        page_paragraph(page, STYLE_NOTICE, lead, "%s", text->str);
}

/* Those that cost most time before, and any other whose mean or tail has surely moved. */
static void write_endpoints(struct page *page, const struct diff *diff)
{
    unsigned shown = 0, hidden = 0;
    array_foreach(const struct endpoint, endpoint, diff->before->forecaster->service->endpoints)
        ptr_array_foreach(const struct comparison, comparison, diff->comparisons->points) {
            if (comparison->point != endpoint->point)
                continue;
            if (!diff->all && shown >= LEADING_ENDPOINTS &&
                !is_sure(comparison->figures[FIGURE_MEAN].same_load) &&
                !is_sure(comparison->figures[FIGURE_P99].same_load)) {
                hidden++;
                continue;
            }
            if (!shown++)
                page_titles(page, columns);
            write_endpoint(page, comparison);
        }
    if (hidden)
        page_paragraph(page, STYLE_DIM, "", "and %u more; --all lists them", hidden);
    if (shown && diff->comparisons->demand.differs)
        page_paragraph(page, STYLE_DIM, "", "A latency's change is that at the same load, by a replay.");
}

bool diff_service_text(struct page *page, const struct diff *diff)
{
    ptr_array_foreach(const struct comparison, comparison, diff->comparisons->points) {
        if (!comparison->of_service || comparison->point->latency)
            continue;
        write_capacity(page, diff, comparison);
        page_end_line(page);
        write_endpoints(page, diff);
        write_lone(page, "Only now: ", diff->comparisons->came, diff->all);
        write_lone(page, "Only before: ", diff->comparisons->went, diff->all);
        return true;
    }
    return false;
}
