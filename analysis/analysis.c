#include "analysis/callers.h"
#include "analysis/forecasts.h"
#include "analysis/judge.h"
#include "analysis/paces.h"
#include "analysis/wild.h"

#include <math.h>

COMPARATOR(compare_waits, struct profile_wait *, ORDER(b->wait_ns, a->wait_ns));

static double sample_share(const struct profile *profile, const struct profile_location *location)
{
    return profile->samples > 0 ? fmin(100 * location->samples / profile->samples, 100) : 0;
}

static double share_on_cpu(const void *context, uint32_t index)
{
    const struct profile *profile = context;
    const struct profile_location *location = profile->locations.rows->pdata[index];
    return g_str_equal(location->kind, "gpu") ? 0 : sample_share(profile, location);
}

static struct result *result_of(const struct profile *profile, const struct ranked *ranked,
                                struct trial_doubt doubt)
{
    const struct profile_location *location = profile->locations.rows->pdata[ranked->location];
    array_foreach(struct curve_point, point, ranked->curve)
        point->estimate = callers_widen_trial(profile, doubt, location, *point);
    struct curve_point common = {.speedup = ranked->speedup, .estimate = ranked->gain};
    struct result *result = g_new(struct result, 1);
    *result = (struct result){
        .location = location,
        .point = profile->points.rows->pdata[ranked->point],
        .sample_share = sample_share(profile, location),
        .curve = g_array_ref(ranked->curve),
        .tried = g_array_ref(ranked->curve),
        .forecast = g_array_new(false, false, sizeof(struct forecast_point)),
        .common_speedup = ranked->speedup,
        .common = curve_possible(callers_widen_trial(profile, doubt, location, common)),
        .interpolated = ranked->interpolated,
        .phase_scale = ranked->phase_scale,
    };
    result->verdict = judge_verdict(result);
    result->levels_off_at = judge_levels_off_at(result);
    return result;
}

/* Results give rise to a warning only if some rest on trials, or a point has none. */
static bool warnings_need_results(const struct analysis *analysis)
{
    const struct forecaster *forecaster = analysis->forecaster;
    if (analysis->profile->trials->len || !forecaster->subjects->len)
        return true;
    struct inquiry inquiry = {.changes = &(struct faster){forecaster->subjects->pdata[0], FORECAST_SPEEDUP},
                              .count = 1};
    forecaster_ask(forecaster, &inquiry, 1);
    g_autofree struct answer *answers = inquiry.answers;
    bool missing = false;
    for (guint i = 0; i < analysis->profile->points.rows->len; i++)
        missing |= !isfinite(answers[i].gain.gain);
    return missing;
}

static struct analysis *analyse(struct profile *profile, bool wants_results)
{
    wild_leave_out(profile);
    struct trial_span trials = ranking_sort(profile->trials);
    g_ptr_array_sort(profile->waits.rows, compare_waits);
    struct analysis *analysis = g_new(struct analysis, 1);
    *analysis = (struct analysis){.profile = profile,
                                  .baselines = baselines_new(trials),
                                  .results = g_ptr_array_new_with_free_func(result_free),
                                  .trees = g_ptr_array_new_with_free_func(result_free),
                                  .forecaster = forecaster_new(profile)};
    analysis->breakdowns = breakdowns_new(analysis->forecaster);
    g_autoptr(GArray) ranking = ranking_new(trials, analysis->baselines, share_on_cpu, profile);
    struct trial_doubt doubt = callers_trial_doubt(profile);
    for (guint i = 0; i < ranking->len; i++)
        g_ptr_array_add(analysis->results,
                        result_of(profile, &g_array_index(ranking, struct ranked, i), doubt));
    analysis->unranked = analysis->forecaster && !wants_results && !warnings_need_results(analysis);
    if (analysis->forecaster && !analysis->unranked) {
        forecasts_add(analysis);
        analysis->limits = limits_find(analysis->forecaster);
        analysis->route = route_find(analysis->forecaster);
    }
    analysis->waiting = waiting_new(profile, analysis->unranked ? NULL : analysis->forecaster);
    analysis_warn(analysis);
    return analysis;
}

struct analysis *analysis_new(struct profile *profile)
{
    return analyse(profile, true);
}

struct analysis *analysis_new_for_questions(struct profile *profile)
{
    return analyse(profile, false);
}

void analysis_free(struct analysis *analysis)
{
    if (!analysis)
        return;
    g_ptr_array_unref(analysis->results);
    g_ptr_array_unref(analysis->trees);
    g_clear_pointer(&analysis->tree_subjects, g_ptr_array_unref);
    breakdowns_free(analysis->breakdowns);
    waiting_free(analysis->waiting);
    g_clear_pointer(&analysis->route, g_array_unref);
    limits_clear(&analysis->limits);
    forecaster_free(analysis->forecaster);
    baselines_free(analysis->baselines);
    g_free(analysis);
}

void analysis_cleanup(struct analysis **analysis)
{
    analysis_free(*analysis);
}

double analysis_cost_ns(const struct analysis *analysis, const struct profile_point *point)
{
    if (point->throughput)
        return NS_PER_S / analysis->forecaster->service->per_second;
    if (point->capacity)
        return NS_PER_S / analysis->forecaster->service->headroom.per_second;
    if (point->endpoint)
        return service_endpoint(analysis->forecaster, point)->mean_ns;
    double recorded_ns = paces_cost_ns(analysis->forecaster, point);
    return isnan(recorded_ns) ? baselines_cost_ns(analysis->baselines, point->index) : recorded_ns;
}

const struct result *analysis_leader(const struct analysis *analysis, const struct profile_point *point)
{
    ptr_array_foreach(const struct result, result, analysis->results)
        if (result->point == point)
            return result;
    return NULL;
}
