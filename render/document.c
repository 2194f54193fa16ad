/* The report as JSON values, which the JSON format prints and the page is drawn from. */
#include "analysis/hosts.h"
#include "analysis/nameless.h"
#include "profile/voids.h"
#include "render/gpu_table.h"
#include "render/remarks.h"
#include "render/render.h"
#include "render/service_json.h"
#include "render/words.h"

#include <inttypes.h>
#include <math.h>

static json_t *whole_number(double value)
{
    return json_integer(render_whole(value));
}

static json_t *unless_zero(int64_t value)
{
    return value ? json_integer(value) : json_null();
}

static json_t *list(const GPtrArray *rows, json_t *(*convert)(const void *row))
{
    json_t *array = json_array();
    for (size_t i = 0; i < rows->len; i++)
        json_array_append_new(array, convert(rows->pdata[i]));
    return array;
}

static json_t *point_json(const struct result *result, unsigned speedup, struct estimate estimate,
                          bool by_forecast)
{
    json_t *point = render_estimate_json(speedup, estimate);
    if (result->point->latency)
        json_object_set_new(point, "p99",
                            render_tail_json(by_forecast ? result_forecast_at(result, speedup) : NULL));
    return point;
}

static json_t *curve_json(const struct result *result, const GArray *curve, bool by_forecast)
{
    json_t *points = json_array();
    array_foreach(const struct curve_point, point, curve)
        json_array_append_new(points, point_json(result, point->speedup, point->estimate, by_forecast));
    return points;
}

static void add_methods(json_t *object, const struct result *result)
{
    static const char *const checks[] = {[CHECK_INCONCLUSIVE] = "inconclusive",
                                         [CHECK_CONFIRMED] = "confirmed",
                                         [CHECK_REPLACED] = "replaced",
                                         [CHECK_OVERRULED] = "overruled",
                                         [CHECK_UPHELD] = "upheld"};
    const char *method = result->check ? "both" : result->forecast->len ? "forecast" : "trials";
    json_object_update_new(object, json_pack("{ss ss? ss}", "method", method, "check", checks[result->check],
                                             "basis", words_basis(result)));
    if (!result->check)
        return;
    json_t *forecast = json_array();
    array_foreach(const struct forecast_point, point, result->forecast)
        json_array_append_new(forecast, point_json(result, point->speedup, point->answer.gain, true));
    json_object_set_new(object, "forecast_points", forecast);
    json_object_set_new(object, "trial_points", curve_json(result, result->tried, false));
}

static json_t *result_json(const void *row)
{
    const struct result *result = row;
    const struct profile_location *location = result->location;
    json_t *points = curve_json(result, result->curve, !result_rests_on_trials(result));
    json_t *common = render_estimate_json(result->common_speedup, result->common);
    json_object_set_new(common, "interpolated", json_boolean(result->interpolated));

    json_t *object = json_pack("{ss ss? so ss ss so so}", "location", location->name, "file", location->file,
                               "line", unless_zero(location->line), "progress", result->point->name, "kind",
                               words_kind(result->point), "sample_share", render_number(result->sample_share),
                               "points", points);
    json_object_update_new(
        object,
        json_pack("{ss ss ss? ss? so ss sb so so}", "label", location->label, "location_kind", location->kind,
                  "function", location->function, "module", location->module, "ranked_by", common, "verdict",
                  verdict_name(result->verdict), "hot_without_gain", words_is_hot_in_vain(result),
                  "levels_off_at", unless_zero(result->levels_off_at), "phase_scale",
                  render_number(result_rests_on_trials(result) ? result->phase_scale : 1)));
    json_object_set_new(object, "share_known", json_boolean(!location->uncounted));
    add_methods(object, result);
    return object;
}

static json_t *awaited_json(const struct analysis *analysis, const struct result *result)
{
    if (!result->subject || !subject_is_wait(result->subject))
        return json_null();
    struct wait_summary summary = waiting_summary(analysis->waiting, result->subject);
    const struct profile_sleep *sleep = summary.sleep ?: &(struct profile_sleep){0};
    return json_pack("{so ss? ss? ss? sb so so so}", "for", render_remark(remarks_awaited(analysis, result)),
                     "syscall", sleep->syscall, "variable", sleep->variable, "process", summary.peer, "lock",
                     sleep->call == WAIT_LOCK, "per_second", render_number(summary.waits), "mean_ns",
                     render_number(summary.waited_ns / summary.waits), "remark",
                     render_remark(remarks_wait(analysis, result)));
}

static json_t *results_json(const struct analysis *analysis, const GPtrArray *results)
{
    json_t *array = list(results, result_json);
    for (size_t i = 0; i < results->len; i++) {
        const struct result *result = results->pdata[i];
        json_object_update_new(
            json_array_get(array, i),
            json_pack("{so ss? ss? so}", "wait", awaited_json(analysis, result), "caller",
                      nameless_neighbours(analysis->profile, result->location).caller, "debug_package",
                      result->location->debug_package, "cpu_saved",
                      result->subject ? render_gain_json(result->cpu_saved) : json_null()));
        if (results == analysis->trees)
            json_object_set_new(json_array_get(array, i), "wrapper",
                                json_boolean(result->subject->wraps || result->subject->overlaps));
        if (analysis->breakdowns)
            service_json_add_to_result(json_array_get(array, i), analysis, result);
    }
    return array;
}

static json_t *answer_json(const struct answer *answer)
{
    json_t *object = render_gain_json(answer->gain);
    json_object_set_new(object, "p99", render_tail_json(answer));
    return object;
}

static json_t *shares_json(const GArray *shares)
{
    json_t *array = json_array();
    array_foreach(const struct portion, share, shares)
        json_array_append_new(
            array, json_pack("{ss so}", "location", share->key, "share", render_number(share->percent)));
    return array;
}

static json_t *lock_json(const struct lock *lock, const struct profile_point *point)
{
    const struct profile_wait *calls = lock->calls;
    json_t *object = json_pack(
        "{ss? so ss ss so so so so so}", "variable", lock->name, "label",
        render_remark(remarks_lock_name(lock)), "progress", point->name, "kind", words_kind(point),
        "per_second", render_number(calls ? NAN : lock->waits), "mean_ns",
        render_number(calls ? calls->wait_ns / calls->count : lock->waited_ns / lock->waits), "waiters",
        calls ? json_pack("[{ss si}]", "location", calls->site, "share", 100) : shares_json(lock->waiters),
        "holders", calls ? json_array() : shares_json(lock->holders), "remark",
        render_remark(remarks_lock(lock, point)));
    static const struct answer unknown = {.gain = {NAN, NAN, NAN, 0}, .p99 = {NAN, NAN, NAN, 0}};
    json_object_update_new(object, answer_json(calls ? &unknown : &lock->answers[point->index]));
    return object;
}

static json_t *locks_json(const struct analysis *analysis)
{
    const GPtrArray *points = analysis->profile->points.rows;
    json_t *array = json_array();
    for (guint i = 0; i < analysis->waiting->locks->len; i++)
        for (guint j = 0; j < points->len; j++)
            json_array_append_new(array, lock_json(analysis->waiting->locks->pdata[i], points->pdata[j]));
    return array;
}

static json_t *limits_json(const struct analysis *analysis, const struct profile_point *point)
{
    const struct limits *limits = &analysis->limits;
    json_t *cpus = limits->doubled ? answer_json(&limits->doubled[point->index]) : NULL;
    json_t *quota = limits->quota ? answer_json(&limits->unthrottled[point->index]) : NULL;
    if (cpus)
        json_object_update_new(cpus, json_pack("{si so}", "cpus", 2 * limits->cpus, "remark",
                                               render_remark(remarks_cpus(analysis, point))));
    if (quota)
        json_object_update_new(quota, json_pack("{ss? so so}", "cgroup", limits->quota->cgroup, "cpus",
                                                render_number(limits->quota->quota_cpus), "throttled",
                                                render_number(limits->throttled)));
    return json_pack("{sb so so? so?}", "open_load", limits_load_is_open(analysis->forecaster, point),
                     "p99_ns", render_number(limits_p99_ns(analysis->forecaster, point)), "twice_the_cpus",
                     cpus, "quota", quota);
}

static json_t *route_json(const GArray *route)
{
    json_t *array = json_array();
    for (guint i = 0; route && i < route->len; i++) {
        const struct stretch *stretch = &g_array_index(route, struct stretch, i);
        json_array_append_new(array,
                              json_pack("{ss si so so so}", "location", stretch->longest->name, "steps",
                                        stretch->steps, "start_ns", whole_number(stretch->start_ns), "ns",
                                        whole_number(stretch->ns), "share", render_number(stretch->share)));
    }
    return array;
}

static json_t *wait_json(const void *row)
{
    const struct profile_wait *wait = row;
    return json_pack("{ss ss ss? so so so}", "call", wait->call, "site", wait->site, "object", wait->object,
                     "count", whole_number(wait->count), "wait_ns", whole_number(wait->wait_ns), "credit_ns",
                     whole_number(wait->credit_ns));
}

static json_t *warning_json(const void *row)
{
    const struct profile_warning *warning = row;
    return json_pack("{ss ss sb}", "code", warning->code, "message", warning->message, "note",
                     warning->is_note);
}

json_t *render_warnings_json(const struct profile *profile)
{
    return list(profile->warnings.rows, warning_json);
}

json_t *render_plan_json(const struct plan *plan, const struct profile_point *point, double goal,
                         double speedup)
{
    json_t *steps = json_array();
    array_foreach(const struct plan_step, step, plan->steps) {
        const struct profile_location *location = step->subject ? step->subject->location : NULL;
        json_t *object =
            location
                ? json_pack("{ss ss so}", "location", location->name, "label", location->label, "speedup",
                            speedup == floor(speedup) ? json_integer((int)speedup) : json_real(speedup))
                : json_pack("{sn ss sn ss si}", "location", "label", step->pool->name, "speedup", "pool",
                            step->pool->name, "threads", step->threads);
        json_object_update_new(object, render_gain_json(step->gain));
        if (point->endpoint || point->capacity)
            json_object_update_new(object, json_pack("{so so}", "p99_ns", render_number(step->p99_ns),
                                                     "capacity_per_second",
                                                     render_number(step->headroom.per_second)));
        json_array_append_new(steps, object);
    }
    return json_pack("{si sb so ss ss so so}", "version", REPORT_VERSION, "reached", plan->reached, "steps",
                     steps, "progress", point->name, "kind", words_kind(point), "goal",
                     goal ? json_real(goal) : json_null(), "most", render_gain_json(plan->most.gain));
}

static json_t *void_json(const void *row)
{
    const struct profile_void *voids = row;
    return json_pack("{ss ss sI}", "reason", voids->reason, "cause", voids_cause(voids->reason), "trials",
                     (json_int_t)voids->trials);
}

static void copy_keys(json_t *to, const json_t *from, const char *const *keys)
{
    for (; *keys; keys++) {
        json_t *value = json_object_get(from, *keys);
        json_object_set(to, *keys, value ? value : json_null());
    }
}

static json_t *run_json(const void *row)
{
    static const char *const of_header[] = {"id",   "started", "host",    "kernel",
                                            "cpus", "target",  "options", NULL};
    static const char *const of_end[] = {"state", "reason", NULL};
    static const char *const of_cost[] = {"elapsed_ns", "held_ns", "slowdown_pct", "probing_pct", NULL};
    const struct profile_run *run = row;
    json_t *object = json_pack("{ss ss sI}", "source", run->source, "profiler",
                               run->from_coz ? "coz" : "causald", "trials", (json_int_t)run->trials);
    copy_keys(object, run->header, of_header);
    copy_keys(object, run->end, of_end);
    copy_keys(object, run->cost, of_cost);
    return object;
}

static json_t *runs_json(const struct analysis *analysis)
{
    const GPtrArray *runs = analysis->profile->runs;
    json_t *array = list(runs, run_json);
    for (size_t i = 0; i < runs->len; i++)
        json_object_set_new(json_array_get(array, i), "fidelity",
                            render_number(forecaster_fidelity(analysis->forecaster, runs->pdata[i])));
    return array;
}

static json_t *gpu_json(const void *data)
{
    const struct gpu_row *row = data;
    const struct profile_gpu_sample *at = &row->sample;
    g_autofree char *address =
        at->instruction || at->address ? g_strdup_printf("0x%" PRIx64, at->address) : NULL;
    return json_pack("{ss ss? so ss? ss? so so}", "kernel", at->kernel, "file", at->file, "line",
                     unless_zero(at->line), "address", address, "instruction", at->instruction, "count",
                     whole_number(at->count), "share", render_number(row->share));
}

static json_t *gpu_tables_json(const struct profile *profile)
{
    g_autoptr(GPtrArray) kernels = gpu_table(profile, GPU_BY_KERNEL);
    g_autoptr(GPtrArray) lines = gpu_table(profile, GPU_BY_LINE);
    g_autoptr(GPtrArray) instructions = gpu_table(profile, GPU_BY_INSTRUCTION);
    return json_pack("{so so so}", "kernels", list(kernels, gpu_json), "lines", list(lines, gpu_json),
                     "instructions", list(instructions, gpu_json));
}

static json_t *progress_json(const struct analysis *analysis)
{
    const GPtrArray *points = analysis->profile->points.rows;
    json_t *array = json_array();
    for (size_t i = 0; i < points->len; i++) {
        const struct profile_point *point = points->pdata[i];
        g_autofree char *answer = remarks_answer(analysis, point);
        json_array_append_new(array,
                              json_pack("{sb sb ss ss ss so ss}", "whole_work", point->whole_work,
                                        "end_to_end", point->end_to_end, "name", point->name, "label",
                                        point->label, "kind", words_kind(point), "baseline_ns",
                                        render_number(analysis_cost_ns(analysis, point)), "answer", answer));
        json_object_update_new(json_array_get(array, i), limits_json(analysis, point));
        const struct result *leader = analysis_leader(analysis, point);
        json_object_update_new(json_array_get(array, i),
                               json_pack("{so sb sb}", "caption",
                                         render_remark(leader ? words_caption(analysis, leader) : NULL),
                                         "endpoint", point->endpoint, "capacity", point->capacity));
    }
    return array;
}

static json_t *difference_json(const struct host_difference *row)
{
    json_t *object = render_gain_json(row->here);
    json_object_update_new(object,
                           json_pack("{ss ss si ss so}", "location", row->result->location->name, "progress",
                                     row->result->point->name, "speedup", row->result->common_speedup,
                                     "measure", row->result->open_load ? "cpu_saved" : "gain", "others",
                                     render_gain_json(row->usual)));
    return object;
}

static json_t *hosts_json(const struct analysis *analysis)
{
    g_autoptr(GPtrArray) hosts = hosts_compare(analysis);
    json_t *array = json_array();
    ptr_array_foreach(const struct host, host, hosts) {
        json_t *differences = json_array();
        for (guint j = 0; j < host->differences->len; j++)
            json_array_append_new(
                differences, difference_json(&g_array_index(host->differences, struct host_difference, j)));
        json_array_append_new(array, json_pack("{ss si so}", "host", host->name, "runs", host->runs->len,
                                               "differences", differences));
    }
    return array;
}

json_t *render_document(const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    json_t *document =
        json_pack("{si so so so so so so so so so so}", "version", REPORT_VERSION, "results",
                  results_json(analysis, analysis->results), "trees", results_json(analysis, analysis->trees),
                  "locks", locks_json(analysis), "waits", list(analysis->profile->waits.rows, wait_json),
                  "warnings", render_warnings_json(profile), "progress", progress_json(analysis), "runs",
                  runs_json(analysis), "void_trials", list(profile->voids.rows, void_json), "gpu_samples",
                  gpu_tables_json(profile), "hosts", hosts_json(analysis));
    json_object_set_new(document, "limiting_path", route_json(analysis->route));
    service_json_add(document, analysis);
    return document;
}
