#include "render/diff.h"
#include "render/text/diff_service.h"
#include "render/words.h"

#include <math.h>

#define LEADING_CHANGES 12
#define LEADING_OF_ENDPOINT 5
#define NOTABLE_OF_ENDPOINT 5.0 /* a gain; a service has many small ones that are sure */
#define LEAST_MEASURABLE 1.0    /* in points of gain; two runs of one build differ by more */

static void write_measured(struct page *page, const struct comparison *comparison)
{
    const struct profile_point *point = comparison->point;
    const struct shift *mean = &comparison->figures[FIGURE_MEAN], *p99 = &comparison->figures[FIGURE_P99];
    struct estimate gain = mean->measured;
    double change = words_is_rate(point) ? words_throughput(gain.gain) : -gain.gain;
    const char *doubt = gain.low > 0 || gain.high < 0 ? "" : ", which may be chance";
    if (point->latency)
        page_paragraph(page, STYLE_BOLD, "", "Latency of %s went from %s to %s: %s%s.", point->label,
                       words_duration(mean->before_ns).text, words_duration(mean->after_ns).text,
                       words_gain(change).text, doubt);
    else if (!words_is_rate(point))
        page_paragraph(page, STYLE_BOLD, "", "A run of the command went from %s to %s: %s%s.",
                       words_duration(mean->before_ns).text, words_duration(mean->after_ns).text,
                       words_gain(change).text, doubt);
    else
        page_paragraph(page, STYLE_BOLD, "", "Throughput of %s went from %s to %s a second: %s%s.",
                       point->label, words_count(NS_PER_S / mean->before_ns).text,
                       words_count(NS_PER_S / mean->after_ns).text, words_gain(change).text, doubt);
    page_paragraph(page, STYLE_PLAIN, "", "As a gain, the time saved on each, that is %s (%s).",
                   words_gain(gain.gain).text, words_interval(gain).text);
    if (!isnan(p99->measured.gain))
        page_paragraph(page, STYLE_PLAIN, "", "The 99th percentile went from %s to %s, a gain of %s (%s).",
                       words_duration(p99->before_ns).text, words_duration(p99->after_ns).text,
                       words_gain(p99->measured.gain).text, words_interval(p99->measured).text);
}

static void write_prediction(struct page *page, const struct comparison *comparison)
{
    static const struct {
        enum style style;
        const char *text;
    } outcomes[] = {
        [OUTCOME_INCONCLUSIVE] = {STYLE_NOTICE,
                                  "Inconclusive: the measurement cannot tell the prediction from no gain."},
        [OUTCOME_CAME_TRUE] = {STYLE_GOOD, "The prediction came true."},
        [OUTCOME_FELL_SHORT] = {STYLE_BAD, "The change fell short of the prediction."},
        [OUTCOME_EXCEEDED] = {STYLE_NOTICE, "The change brought more than was predicted."},
    };
    const struct change *changed = comparison->changed;
    if (!changed) {
        page_paragraph(page, STYLE_PLAIN, "",
                       "No location that was tried has become clearly faster, so there is no prediction to "
                       "judge. Name one with --changed.");
    } else if (g_str_equal(changed->location->kind, "gpu")) {
        page_paragraph(
            page, STYLE_PLAIN, "",
            "Samples cannot tell how much faster %s has become; compare the gain above with its curve.",
            changed->location->label);
    } else if (isnan(comparison->predicted.gain)) {
        page_paragraph(page, STYLE_PLAIN, "", "The samples do not show that %s has become faster.",
                       changed->location->label);
    } else {
        g_autofree char *along = comparison->along
                                     ? g_strdup_printf(", along with %zu more location%s", comparison->along,
                                                       comparison->along > 1 ? "s" : "")
                                     : NULL;
        page_paragraph(page, outcomes[comparison->outcome].style, "",
                       "%s %s became %.0f%% faster%s, for which a gain of %s (%s) was predicted%s.",
                       outcomes[comparison->outcome].text, changed->location->label, changed->speedup,
                       along ?: "", words_gain(comparison->predicted.gain).text,
                       words_interval(comparison->predicted).text,
                       comparison->extrapolated ? ", going by smaller speedups" : "");
        if (comparison->outcome == OUTCOME_INCONCLUSIVE && !(comparison->predicted.low < LEAST_MEASURABLE))
            page_paragraph(page, STYLE_PLAIN, "", "Profile both for longer, under the same steady load.");
    }
}

static void write_bottleneck(struct page *page, const struct comparison *comparison)
{
    const struct result *before = comparison->bottleneck_before, *after = comparison->bottleneck_after;
    if (!after) {
        page_paragraph(page, STYLE_PLAIN, "", "No location shows a certain gain now.");
        return;
    }
    g_autofree char *place = comparison->bottleneck_moved
                                 ? g_strdup_printf("has moved from %s to", before->location->label)
                                 : g_strdup(before ? "is still" : "is now");
    g_autofree char *promise = words_promise(after);
    page_paragraph(page, STYLE_PLAIN, "", "The bottleneck %s %s. %s", place, after->location->label, promise);
}

static void write_gain(struct page *page, const struct change *change, const struct result *result)
{
    if (result)
        page_cell(page, result->verdict == VERDICT_GAIN ? STYLE_GOOD : STYLE_PLAIN, 13, "%s at %u",
                  words_gain(result->common.gain).text, result->common_speedup);
    else
        page_cell(page, STYLE_DIM, 13, "%s",
                  g_str_equal(change->location->kind, "wait") ? "none" : "no result");
}

static void write_changes(struct page *page, const struct comparison *comparison, bool all)
{
    static const struct page_column columns[] = {
        {"Location", -25},   {"Samples", 7},   {"now", 7}, {"Own time", 9},
        {"Gain before", 13}, {"Gain now", 13}, {0},
    };
    const GArray *changes = comparison->changes;
    size_t hidden = 0;
    page_titles(page, columns);
    for (size_t i = 0; i < changes->len; i++) {
        const struct change *change = &g_array_index(changes, struct change, i);
        bool notable = change == comparison->changed ||
                       (change->after && change->after->verdict == VERDICT_GAIN &&
                        (!comparison->of_service || change->after->common.gain >= NOTABLE_OF_ENDPOINT));
        if (!all && !notable && i >= (comparison->of_service ? LEADING_OF_ENDPOINT : LEADING_CHANGES)) {
            hidden++;
            continue;
        }
        page_row_name(page, columns[0].width, change->location->label);
        page_cell(page, STYLE_PLAIN, columns[1].width, "%s",
                  words_share(change->location, change->share_before).text);
        page_cell(page, STYLE_PLAIN, columns[2].width, "%s",
                  words_share(change->location, change->share_after).text);
        page_cell(page, STYLE_PLAIN, columns[3].width, "%s",
                  isnan(change->speedup) ? "-" : words_gain(-change->speedup).text);
        write_gain(page, change, change->before);
        write_gain(page, change, change->after);
        page_end_line(page);
    }
    if (hidden)
        page_paragraph(page, STYLE_DIM, "", "and %zu more; --all lists them", hidden);
    page_paragraph(page, STYLE_DIM, "",
                   "Own time: the change in its CPU time, or time waited, for a unit of progress. \"at 50\": "
                   "the gain if it "
                   "were 50%% faster.");
}

static void write_causes(struct page *page, const struct comparison *comparison, bool predicts, bool all)
{
    if (predicts) {
        write_prediction(page, comparison);
        page_end_line(page);
    }
    write_bottleneck(page, comparison);
    page_end_line(page);
    write_changes(page, comparison, all);
}

/* For each change that was made, the endpoint that it promised most. */
static bool shows_change(const struct diff *diff, const struct comparison *comparison)
{
    bool best = comparison->changed && comparison->point->latency;
    ptr_array_foreach(const struct comparison, other, diff->comparisons->points)
        best =
            best &&
            !(other->changed && other->point->latency && other->predicted.gain > comparison->predicted.gain &&
              !g_strcmp0(other->changed->location->function, comparison->changed->location->function));
    return best && (diff->named || comparison->outcome > OUTCOME_INCONCLUSIVE);
}

/* An endpoint that has become slower gets its locations too, and --all gives every one's. */
static void write_endpoint_causes(struct page *page, const struct diff *diff)
{
    g_autoptr(GArray) worse = regressions_find(diff->comparisons, 0);
    ptr_array_foreach(const struct comparison, comparison, diff->comparisons->points) {
        bool predicts = diff->all || shows_change(diff, comparison), shown = predicts;
        array_foreach(const struct regression, regression, worse)
            shown |= regression->comparison == comparison && comparison->point->latency;
        if (!shown || !comparison->of_service)
            continue;
        page_heading(page, comparison->point->latency ? comparison->point->label : "Capacity");
        write_causes(page, comparison, predicts, diff->all);
    }
}

void diff_text(const struct diff *diff, FILE *out)
{
    struct page page = page_on(out);
    bool begun = diff_service_text(&page, diff);
    write_endpoint_causes(&page, diff);
    ptr_array_foreach(const struct comparison, comparison, diff->comparisons->points) {
        if (comparison->of_service)
            continue;
        if (begun)
            page_end_line(&page);
        begun = true;
        if (isnan(comparison->figures[FIGURE_MEAN].measured.gain)) {
            page_paragraph(&page, STYLE_BOLD, "", "%s was not passed in both.", comparison->point->label);
            continue;
        }
        write_measured(&page, comparison);
        g_autofree char *load = diff_load(diff, comparison);
        if (load)
            page_paragraph(&page, STYLE_NOTICE, "", "%s", load);
        page_end_line(&page);
        write_causes(&page, comparison, true, diff->all);
    }
    page_warnings(&page, "Warnings before", diff->before->profile);
    page_warnings(&page, "Warnings after", diff->after->profile);
}
