#include "render/service_json.h"

#include "render/render.h"
#include "render/service_words.h"

#include <math.h>

#define SLOWEST 5
#define MOST_SPANS 150
#define LEAST_PART 0.01 /* of a request's time */

static json_t *time_json(double ns)
{
    return isfinite(ns) ? json_integer(render_whole(round(ns))) : json_null();
}

static json_t *span_json(const struct service_span *span, const char *function)
{
    const struct profile_sleep *place = span_place(span);
    return json_pack("{ss si ss? ss? ss? ss? so ss? ss? so}", "kind", service_words_kind(span->spending),
                     "depth", span->depth, "tier", span->tier, "host", span->host, "location",
                     place->location ? place->location->name : function, "file", place->file, "line",
                     place->line ? json_integer(place->line) : json_null(), "label", span->label, "address",
                     span->address, "text", render_remark(service_words_span(span, function)));
}

static json_t *expense_json(const struct expense *expense, struct amount amount, const char *function)
{
    json_t *object = span_json(&expense->longest, function);
    json_object_update_new(
        object, json_pack("{so so}", "per_request", render_number(amount.count), "ns", time_json(amount.ns)));
    return object;
}

static void add_expenses(json_t *array, const struct expense *call, double least_ns)
{
    ptr_array_foreach(const struct expense, part, call->parts) {
        if (part->all.ns < least_ns)
            continue;
        json_array_append_new(array, expense_json(part, part->all, NULL));
        add_expenses(array, part, least_ns);
    }
}

static json_t *request_json(const struct served *request)
{
    return json_pack("{si so so}", "run", request->run, "at_ns", time_json(request->at_ns), "took_ns",
                     time_json(request->took_ns));
}

COMPARATOR(longest_first, double, ORDER(b, a));

json_t *service_json_journey(const struct journey *journey)
{
    g_autoptr(GArray) lengths = g_array_new(false, false, sizeof(double));
    array_foreach(const struct service_span, span, journey->spans)
        g_array_append_val(lengths, (double){span->end_ns - span->start_ns});
    g_array_sort(lengths, longest_first);
    double too_short_ns = lengths->len > MOST_SPANS ? g_array_index(lengths, double, MOST_SPANS) : 0;
    json_t *object = request_json(journey->request), *spans = json_array();
    array_foreach(const struct service_span, span, journey->spans) {
        if (span->end_ns - span->start_ns <= too_short_ns)
            continue;
        json_t *row = span_json(span, span_function(span));
        json_object_update_new(row, json_pack("{so so}", "start_ns", time_json(span->start_ns), "end_ns",
                                              time_json(span->end_ns)));
        json_array_append_new(spans, row);
    }
    json_object_set_new(object, "spans", spans);
    return object;
}

static json_t *tail_json(const struct breakdowns *breakdowns, const struct breakdown *breakdown)
{
    auto_tail tail = tail_find(breakdowns, breakdown);
    if (!tail.example)
        return json_null();
    json_t *causes = json_array(), *slowest = json_array();
    array_foreach(const struct cause, cause, tail.causes) {
        json_t *object = expense_json(cause->expense, cause->expense->slow, cause->function);
        json_object_update_new(object, json_pack("{so sb ss? so}", "extra_ns", time_json(cause->extra_ns),
                                                 "more_calls", cause->more_calls, "behind",
                                                 cause->behind ? cause->behind->point->name : NULL, "remark",
                                                 render_remark(service_words_cause(cause))));
        json_array_append_new(causes, object);
    }
    for (guint i = 0; i < MIN(breakdown->requests->len, SLOWEST); i++)
        json_array_append_new(slowest, request_json(breakdown->requests->pdata[i]));
    const struct served *last = breakdown->requests->pdata[breakdown->slow - 1];
    return json_pack("{si so so so so so so}", "requests", breakdown->slow, "from_ns",
                     time_json(last->took_ns), "mean_ns", time_json(breakdown->whole.slow.ns),
                     "others_mean_ns", time_json(breakdown->whole.usual.ns ?: NAN), "causes", causes,
                     "slowest", slowest, "example", service_json_journey(tail.example));
}

static json_t *curve_json(const struct service *service, const struct endpoint *endpoint, const GArray *curve)
{
    json_t *array = json_array();
    array_foreach(const struct inquiry, inquiry, curve) {
        struct latency latency = loads_latency(endpoint, inquiry);
        json_array_append_new(array,
                              json_pack("{sf so so so}", "load", inquiry->load, "per_second",
                                        render_number(inquiry->load * service->per_second), "mean_ns",
                                        time_json(latency.mean_ns), "p99_ns", time_json(latency.p99_ns)));
    }
    return array;
}

static json_t *endpoint_json(const struct endpoint *endpoint, double load, struct latency latency)
{
    return json_pack("{ss so so so so}", "name", endpoint->point->name, "per_second",
                     render_number(load * endpoint->per_second), "mean_ns", time_json(latency.mean_ns),
                     "p50_ns", time_json(latency.p50_ns), "p99_ns", time_json(latency.p99_ns));
}

static json_t *capacity_json(const struct headroom *headroom, double per_second)
{
    return json_pack("{so so so ss? so so}", "per_second", render_number(headroom->per_second), "low",
                     render_number(headroom->low), "high", render_number(headroom->high), "limit",
                     headroom->limit, "now_per_second", render_number(per_second), "headroom",
                     render_number(headroom->per_second / per_second));
}

static json_t *state_json(const struct service *service)
{
    json_t *object = capacity_json(&service->headroom, service->per_second), *pools = json_array();
    array_foreach(const struct service_pool, pool, service->pools)
        json_array_append_new(pools,
                              json_pack("{ss si so sb}", "name", pool->name, "threads", pool->threads, "busy",
                                        render_number(100 * pool->busy), "on_demand", pool->on_demand));
    json_object_update_new(object, json_pack("{sb so so}", "saturated", service->saturated, "remark",
                                             render_remark(service_words_state(service)), "pools", pools));
    return object;
}

static void add_endpoints(json_t *array, const struct analysis *analysis)
{
    auto_load_curves curves = loads_curves(analysis->forecaster, NULL);
    ptr_array_foreach(const struct breakdown, breakdown, analysis->breakdowns->endpoints) {
        const struct endpoint *endpoint = breakdown->endpoint;
        json_t *time = json_array(),
               *object = endpoint_json(
                   endpoint, 1, (struct latency){endpoint->mean_ns, endpoint->p50_ns, endpoint->p99_ns});
        add_expenses(time, &breakdown->whole, LEAST_PART * endpoint->mean_ns);
        json_object_update_new(
            object, json_pack("{so si so so so so}", "cpu_ns", time_json(endpoint->cpu_ns), "requests",
                              endpoint->requests->len, "time_share", render_number(breakdown->time_share),
                              "time", time, "tail", tail_json(analysis->breakdowns, breakdown), "load_curve",
                              curve_json(analysis->forecaster->service, endpoint, curves.before)));
        json_array_append_new(array, object);
    }
}

static json_t *held_json(const struct service *service)
{
    json_t *array = json_array();
    for (guint i = 0; service && i < service->held->len; i++) {
        const struct held *held = &g_array_index(service->held, struct held, i);
        json_array_append_new(array, json_pack("{ss ss ss? si so}", "name", held->name, "kind",
                                               held->holding == HELD_POLL ? "long-poll" : "stream",
                                               "woken_by", held->ended_by, "requests", held->count, "remark",
                                               render_remark(service_words_held(held))));
    }
    return array;
}

void service_json_add(json_t *document, const struct analysis *analysis)
{
    const struct breakdowns *breakdowns = analysis->breakdowns;
    json_t *endpoints = json_array(), *all = json_array();
    if (breakdowns)
        add_endpoints(endpoints, analysis);
    for (guint i = 0; breakdowns && i < breakdowns->outside->len; i++) {
        const struct outside *outside = &g_array_index(breakdowns->outside, struct outside, i);
        json_array_append_new(all, json_pack("{ss so ss? so}", "address", outside->address, "share",
                                             render_number(outside->share), "label",
                                             outside->call ? outside->call->longest.label : NULL, "remark",
                                             render_remark(service_words_outside(outside, i == 0))));
    }
    json_object_update_new(
        document, json_pack("{so so so? so}", "endpoints", endpoints, "held",
                            held_json(breakdowns ? analysis->forecaster->service : NULL), "capacity",
                            breakdowns ? state_json(analysis->forecaster->service) : NULL, "outside", all));
}

static json_t *call_json(const struct call_cost *call, const struct profile_point *point)
{
    json_t *object = expense_json(call->expense, call->expense->all, NULL);
    json_object_update_new(
        object, json_pack("{ss sb sb ss? so}", "endpoint", call->breakdown->endpoint->point->name, "repeated",
                          expense_is_repeated(call->expense), "recorded", call->most != NULL, "spent_in",
                          call->function, "remark", render_remark(service_words_call(call, point))));
    return object;
}

void service_json_add_to_result(json_t *object, const struct analysis *analysis, const struct result *result)
{
    struct call_cost call = breakdowns_call(analysis->breakdowns, result->point, result->location);
    json_object_update_new(object, json_pack("{so sb so?}", "own_share",
                                             render_number(result->point->endpoint ? result->own_share : NAN),
                                             "indirect", result->indirect, "call",
                                             call.expense ? call_json(&call, result->point) : NULL));
    const struct profile_sleep *place = call.expense ? span_place(&call.expense->longest) : NULL;
    if (place && place->location == result->location && place->file && place->line)
        json_object_update_new(object,
                               json_pack("{ss sI}", "file", place->file, "line", (json_int_t)place->line));
}

void service_json_add_after(json_t *document, const struct service *service, const struct inquiry *inquiry,
                            const struct load_curves *curves)
{
    double load = inquiry->load ?: 1;
    json_t *endpoints = json_array();
    for (guint i = 0; service && i < service->endpoints->len; i++) {
        const struct endpoint *endpoint = &g_array_index(service->endpoints, struct endpoint, i);
        json_t *object = endpoint_json(endpoint, load, loads_latency(endpoint, inquiry));
        json_object_update_new(object,
                               json_pack("{so so}", "load_curve",
                                         curve_json(service, endpoint, curves->after ?: curves->before),
                                         "load_curve_before", curve_json(service, endpoint, curves->before)));
        json_array_append_new(endpoints, object);
    }
    json_object_update_new(
        document, json_pack("{so so?}", "endpoints", endpoints, "capacity",
                            service ? capacity_json(&inquiry->headroom, load * service->per_second) : NULL));
}
