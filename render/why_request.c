#include "render/why_request.h"

#include "render/service_words.h"
#include "render/words.h"

#include <math.h>

static const struct breakdown *most_affected(const struct breakdowns *breakdowns,
                                             const struct subject *subject)
{
    const struct breakdown *best = breakdowns->endpoints->pdata[0];
    ptr_array_foreach(const struct breakdown, breakdown, breakdowns->endpoints)
        if (breakdown_own_share(breakdown, subject) * breakdown->time_share >
            breakdown_own_share(best, subject) * best->time_share)
            best = breakdown;
    return best;
}

/* Where its requests wait longest for others; or NULL. Free it. */
static char *longest_queue(const struct breakdown *breakdown)
{
    ptr_array_foreach(const struct expense, expense, breakdown->expenses) {
        enum spending spending = expense->longest.spending;
        if (spending == SPENT_QUEUED || spending == SPENT_READY || spending == SPENT_LOCKED) {
            g_autofree char *how = service_words_span(&expense->longest, NULL);
            return g_strdup_printf(". They now spend %s of their time %s",
                                   words_percent(100 * expense->all.ns / breakdown->endpoint->mean_ns).text,
                                   how);
        }
    }
    return NULL;
}

static char *sentence_for(const struct analysis *analysis, const struct breakdown *breakdown,
                          const struct subject *subject, const struct answer *answers)
{
    const struct profile_point *point = breakdown->endpoint->point,
                               *all = analysis->forecaster->service->point;
    double share = breakdown_own_share(breakdown, subject), due = share * FORECAST_SPEEDUP / 100;
    struct estimate gain = answers[point->index].gain, capacity = answers[all->index].gain;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s takes %s of the latency of %s. Making it %d%% %s gains %s",
                    subject->location->label, words_percent(share).text, point->label, FORECAST_SPEEDUP,
                    subject_is_wait(subject) ? "shorter" : "faster", words_percent(gain.gain).text);
    g_autofree char *queue = longest_queue(breakdown);
    if (gain.low > due && gain.gain - due >= 1)
        g_string_append_printf(text, ": %s of its own time, and the rest as requests queue less%s",
                               words_percent(due).text, queue ?: "");
    else if (gain.high < due && due - gain.gain >= 1)
        g_string_append(text, ", since the time that it saves is partly spent waiting for something else");
    if (capacity.low > FORECAST_LEAST_GAIN) {
        g_autofree char *effect = words_effect(all, capacity);
        g_string_append_printf(text, ". The change would also %s", effect);
    } else {
        g_string_append(text, ". The change brings no certain gain in capacity");
    }
    struct call_cost call = breakdowns_call(analysis->breakdowns, point, subject->location);
    g_autofree char *called = call.expense ? service_words_call(&call, point) : NULL;
    if (called)
        g_string_append_printf(text, ". It %s %s", subject_is_wait(subject) ? "is" : "makes", called);
    return g_string_free(g_string_append_c(text, '.'), false);
}

struct why_request why_request_find(const struct analysis *analysis, const struct subject *subject,
                                    const struct profile_point *point, const struct answer *answers)
{
    const struct breakdown *breakdown =
        breakdown_of(analysis->breakdowns, point) ?: most_affected(analysis->breakdowns, subject);
    const GPtrArray *requests = breakdown->requests;
    return (struct why_request){
        sentence_for(analysis, breakdown, subject, answers), subject, breakdown->endpoint,
        requests->len ? journey_new(breakdown, requests->pdata[requests->len / 2]) : NULL};
}

void why_request_clear(struct why_request *why)
{
    g_free(why->sentence);
    journey_free(why->journey);
}

json_t *why_request_trace(const struct why_request *why)
{
    json_t *events = json_array();
    for (guint i = 0; why->journey && i < why->journey->spans->len; i++) {
        const struct service_span *span = &g_array_index(why->journey->spans, struct service_span, i);
        json_array_append_new(events, json_pack("{ss so ss si si sf sf s{ss? ss?}}", "ph", "X", "name",
                                                render_remark(service_words_span(span, span_function(span))),
                                                "cat", service_words_kind(span->spending), "pid", 1, "tid",
                                                span->depth + 1, "ts", span->start_ns / NS_PER_US, "dur",
                                                (span->end_ns - span->start_ns) / NS_PER_US, "args", "tier",
                                                span->tier, "host", span->host));
    }
    return json_pack("{so s{ss ss ss}}", "traceEvents", events, "otherData", "sentence", why->sentence,
                     "location", why->subject->location->label, "progress", why->endpoint->point->name);
}
