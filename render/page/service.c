#include "render/page/service.h"

#include "analysis/served.h"
#include "render/service_json.h"
#include "render/why_request.h"

#define EXPLAINED 10 /* results of each point; each takes a replay */

static json_t *request_at(const struct breakdown *breakdown, guint index)
{
    if (!breakdown->requests->len)
        return json_null();
    g_autoptr(journey_t) journey = journey_new(breakdown, breakdown->requests->pdata[index]);
    return service_json_journey(journey);
}

static void add_whys(json_t *rows, const struct analysis *analysis)
{
    g_autofree guint *ranks = g_new0(guint, analysis->profile->points.rows->len);
    g_autoptr(GPtrArray) subjects = g_ptr_array_new();
    ptr_array_foreach(const struct result, result, analysis->results)
        if (result->subject && ranks[result->point->index]++ < EXPLAINED &&
            !g_ptr_array_find(subjects, result->subject, NULL))
            g_ptr_array_add(subjects, (void *)result->subject);
    g_autofree struct answer **answers =
        forecaster_ask_each(analysis->forecaster, subjects, FORECAST_SPEEDUP);
    for (guint i = 0, at; i < analysis->results->len; i++) {
        const struct result *result = analysis->results->pdata[i];
        if (!(result->point->endpoint || result->point->capacity) ||
            !g_ptr_array_find(subjects, result->subject, &at))
            continue;
        auto_why_request why = why_request_find(analysis, result->subject, result->point, answers[at]);
        json_object_set_new(json_array_get(rows, i), "why", json_pack("{ss}", "sentence", why.sentence));
    }
    for (guint i = 0; i < subjects->len; i++)
        g_free(answers[i]);
}

/* Each with the resources that --threads would set by its name. */
static json_t *pools_json(const struct forecaster *forecaster, uint32_t resource_count)
{
    json_t *pools = json_array();
    array_foreach(const struct service_pool, pool, forecaster->service->pools) {
        struct inquiry inquiry = {.pools = &(struct resizing){pool->name, 1}, .pool_count = 1};
        g_autofree uint32_t *resized = resources_resized(forecaster, &inquiry);
        json_t *resources = json_array();
        for (uint32_t i = 0; i < resource_count; i++)
            if (resized[i])
                json_array_append_new(resources, json_integer(i));
        json_array_append_new(pools, json_pack("{ss si so}", "name", pool->name, "threads", pool->threads,
                                               "resources", resources));
    }
    return pools;
}

/* All that could saturate first, in words, by a replay's `member` and `limit`. */
static void add_resources(json_t *replay, const struct forecaster *forecaster)
{
    json_t *limits = json_array();
    uint32_t count = 0;
    ptr_array_foreach(const struct group, group, service_parts(forecaster)->groups) {
        const struct traffic *traffic = &group->written.traffic;
        for (uint32_t i = 0; i < traffic->resources.count + traffic->hosts.count; i++) {
            struct runs_headroom found = {.facts.limit = i, .member = group->first_run};
            json_array_append_new(
                limits, json_pack("{si si si ss}", "member", found.member, "limit", i, "resource",
                                  i < traffic->resources.count ? (int)(count + i) : -1, "text",
                                  resources_headroom(forecaster, &found, &(struct inquiry){0}).limit));
        }
        count += traffic->resources.count;
    }
    json_object_update_new(replay, json_pack("{so so si}", "pools", pools_json(forecaster, count), "limits",
                                             limits, "resources", count));
}

void page_service_add(json_t *document, const struct analysis *analysis)
{
    for (guint i = 0; i < analysis->breakdowns->endpoints->len; i++) {
        const struct breakdown *breakdown = analysis->breakdowns->endpoints->pdata[i];
        json_object_update_new(json_array_get(json_object_get(document, "endpoints"), i),
                               json_pack("{so so}", "slowest", request_at(breakdown, 0), "typical",
                                         request_at(breakdown, breakdown->requests->len / 2)));
    }
    add_whys(json_object_get(document, "results"), analysis);
    add_resources(json_object_get(document, "replay"), analysis->forecaster);
}
