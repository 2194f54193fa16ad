#include "render/page/explore.h"

#include "analysis/callers.h"
#include "analysis/calltree.h"
#include "analysis/subjects.h"
#include "model/replay/image.h"
#include "render/page/service.h"
#include "render/render.h"
#include "render/why.h"

#include <math.h>
#include <zlib.h>

#define MOST_STEPS 2000000 /* each adds about 12 bytes to the page, and 150 to a browser that replays it */
#define LEADING_TRACES 25  /* for each point; and as many again for hot code further down */
#define HOT_SHARE 2.0
#define PLANNED_POINTS 5 /* the capacity and the costliest endpoints: each takes seconds */

static bool waits_within(const struct breakdown *breakdown, const struct subject *subject)
{
    const struct forecaster *forecaster = breakdown->forecaster;
    array_foreach(const uint32_t, index, subject->paths) {
        const struct profile_path *path = forecaster->paths->pdata[*index];
        if (!(forecaster->waited[*index].ns > 0))
            continue;
        ptr_array_foreach(const struct expense, expense, breakdown->expenses)
            if (span_place(&expense->longest)->location == path->sleep.location)
                return true;
    }
    return false;
}

/* For an endpoint it is null unless its own requests spend time there, and has their share of the samples. */
static json_t *node_at_point(const struct analysis *analysis, const struct call_node *node,
                             const struct profile_point *point)
{
    const struct breakdown *breakdown = breakdown_of(analysis->breakdowns, point);
    double share = !breakdown   ? node->share
                   : node->wait ? 0
                                : breakdown_sample_share(breakdown, node->subject);
    if (breakdown && !(share > 0 || waits_within(breakdown, node->subject)))
        return json_null();
    json_t *object = node->answers ? render_gain_json(node->answers[point->index].gain) : json_object();
    json_object_set_new(object, "share", render_number(share));
    return object;
}

static json_t *flame_json(const struct analysis *analysis, const GArray *nodes)
{
    json_t *array = json_array();
    for (guint i = 0; i < nodes->len; i++) {
        const struct call_node *node = &g_array_index(nodes, struct call_node, i);
        json_t *points = json_array();
        ptr_array_foreach(const struct profile_point, point, analysis->profile->points.rows)
            json_array_append_new(points, node_at_point(analysis, node, point));
        json_array_append_new(array, json_pack("{ss ss? si sb so so}", "name", node->name, "location",
                                               node->subject ? node->subject->name : NULL, "depth",
                                               (int)node->depth, "wait", node->wait, "waited",
                                               render_number(node->waited), "points", points));
    }
    return array;
}

/* A plan of several steps takes seconds to find. One of a single step is quick, and leaves the question of
 * what comes next, so a higher goal follows it. */
static void add_plans(json_t *plans, const struct forecaster *forecaster, const struct profile_point *point)
{
    for (int goal = PLAN_GOAL; goal < 100;) {
        struct plan plan =
            plan_search(forecaster, &(struct goal){point, goal, .speedup = FORECAST_SPEEDUP,
                                                   .threads = point->endpoint || point->capacity});
        g_autoptr(GArray) steps = plan.steps;
        if (isnan(plan.most.gain.gain))
            return;
        json_array_append_new(plans, render_plan_json(&plan, point, goal, FORECAST_SPEEDUP));
        if (!plan.reached || steps->len > 1)
            return;
        goal = PLAN_GOAL * ((int)g_array_index(steps, struct plan_step, 0).gain.gain / PLAN_GOAL + 1);
    }
}

static void add_whys(json_t *rows, const struct analysis *analysis, const struct profile_point *point)
{
    auto_limiting limiting = limiting_new(analysis->forecaster, point);
    for (guint i = 0, rank = 0, hot = 0; limiting && i < analysis->results->len; i++) {
        const struct result *result = analysis->results->pdata[i];
        const struct answer *forecast = result_forecast_at(result, result->common_speedup);
        if (result->point != point || !forecast)
            continue;
        struct why why = {result->subject, point, result->common_speedup, forecast->gain};
        g_autofree char *sentence = why_sentence(limiting, &why);
        bool traced =
            rank++ < LEADING_TRACES || (result->sample_share >= HOT_SHARE && hot++ < LEADING_TRACES);
        json_object_set_new(
            json_array_get(rows, i), "why",
            json_pack("{ss so?}", "sentence", sentence, "trace", traced ? why_trace(limiting, &why) : NULL));
    }
}

static json_t *deflated_json(const image_bytes *bytes)
{
    uLongf size = compressBound(bytes->count);
    g_autofree uint8_t *packed = g_malloc(size);
    int status = compress(packed, &size, bytes->rows, bytes->count);
    g_assert(status == Z_OK);
    g_autofree char *text = g_base64_encode(packed, size);
    return json_string(text);
}

static void add_subject(struct image *image, const struct forecaster *forecaster,
                        const struct subject *subject, const GArray *paths)
{
    uint32_t index = table_add(&image->subjects, .effect = subject_effect(subject));
    struct image_subject *packed = &image->subjects.rows[index];
    for (guint i = 0; i < paths->len; i++)
        table_add(&packed->paths, g_array_index(paths, uint32_t, i));
    for (guint i = 0; i < forecaster->runs->len; i++)
        table_add(&packed->excused, !subject_is_known(subject, forecaster_run(forecaster, i)->run));
}

static void add_subjects(struct image *image, json_t *names, const struct forecaster *forecaster,
                         const GPtrArray *subjects, GHashTable *known)
{
    ptr_array_foreach(const struct subject, subject, subjects) {
        if (!g_hash_table_add(known, (char *)subject->location->label))
            continue;
        add_subject(image, forecaster, subject, subject->paths);
        json_array_append_new(
            names, json_pack("{ss so}", "label", subject->location->label, "share",
                             render_number(100 * subject->samples / fmax(forecaster->samples, 1))));
        g_autoptr(GArray) widest = callers_widest(forecaster, subject);
        if (widest) { /* it follows, without a name */
            add_subject(image, forecaster, subject, widest);
            json_array_append_new(names, json_null());
        }
    }
}

static json_t *replay_json(const struct analysis *analysis, const GArray *nodes)
{
    const struct forecaster *forecaster = analysis->forecaster;
    json_t *object = json_pack("{si si si}", "cpus", (int)analysis->limits.cpus, "most_cpus",
                               RECORDING_MAX_CPUS, "speedup", FORECAST_SPEEDUP);
    if (forecaster->steps > MOST_STEPS)
        return object;
    struct image image = {.runs = forecaster->pooled};
    g_autoptr(GPtrArray) trees = subjects_every_tree(forecaster);
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
    json_t *names = json_array();
    add_subjects(&image, names, forecaster, forecaster->subjects, known);
    add_subjects(&image, names, forecaster, trees, known);
    g_autoptr(GPtrArray) calls = g_ptr_array_new();
    for (guint i = 0; i < nodes->len; i++)
        g_ptr_array_add(calls, g_array_index(nodes, struct call_node, i).subject);
    add_subjects(&image, names, forecaster, calls, known);
    auto_free image_bytes bytes = image_pack(&image);
    table_foreach(subject, &image.subjects) {
        free(subject->paths.rows);
        free(subject->excused.rows);
    }
    free(image.subjects.rows);
    json_object_update_new(object, json_pack("{so so}", "subjects", names, "image", deflated_json(&bytes)));
    return object;
}

void explore_add(json_t *document, const struct analysis *analysis)
{
    const GPtrArray *points = analysis->profile->points.rows;
    json_t *plans = json_array();
    for (guint i = 0; analysis->forecaster && i < points->len; i++) {
        const struct profile_point *point = points->pdata[i];
        if (!point->endpoint || i < PLANNED_POINTS)
            add_plans(plans, analysis->forecaster, point);
        if (!point->endpoint && !point->capacity)
            add_whys(json_object_get(document, "results"), analysis, point);
    }
    g_autoptr(GArray) nodes = calltree_new(analysis->profile, analysis->forecaster);
    json_object_update_new(document,
                           json_pack("{so so so?}", "flame", flame_json(analysis, nodes), "plans", plans,
                                     "replay", analysis->forecaster ? replay_json(analysis, nodes) : NULL));
    if (analysis->breakdowns)
        page_service_add(document, analysis);
}
