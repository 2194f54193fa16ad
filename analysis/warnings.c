/* What limits the answer, as far as it shows only once the trials are analysed. */
#include "analysis/analysis.h"

#include "analysis/peers.h"
#include "base/json.h"
#include "base/text.h"
#include "profile/concerns.h"

#include <math.h>

#define NOISY_REACH 5.0 /* half the width of an interval, in points of gain */

static void warn_of_endings(struct profile *profile)
{
    ptr_array_foreach(const struct profile_run, run, profile->runs) {
        const char *state = json_string_value(json_object_get(run->end, "state"));
        const char *reason = json_string_value(json_object_get(run->end, "reason"));
        if (!run->end && !run->from_coz)
            profile_warn(profile, "unfinished",
                         "The run in %s has no end: it goes on, was interrupted, or could write no more. The "
                         "report covers what it has so far.",
                         run->source);
        else if (g_strcmp0(state, "failed") == 0)
            profile_warn(profile, "failed", "The run in %s failed: %s", run->source,
                         reason ? reason : "no reason given");
    }
}

static size_t count_trials(const struct profile *profile)
{
    size_t trials = 0;
    for (size_t i = 0; i < profile->runs->len; i++)
        trials += ((const struct profile_run *)profile->runs->pdata[i])->trials;
    return trials;
}

/* Returns how many trials were void, and lists the reasons. */
static size_t describe_voids(const struct profile *profile, GString *reasons)
{
    size_t trials = 0;
    for (size_t i = 0; i < profile->voids.rows->len; i++) {
        const struct profile_void *row = profile->voids.rows->pdata[i];
        g_string_append_printf(reasons, "%s%zu %s", i ? ", " : "", row->trials, row->reason);
        trials += row->trials;
    }
    return trials;
}

static const char *why_no_result(const struct analysis *analysis)
{
    const GArray *trials = analysis->profile->trials;
    for (const char **code = (const char *[]){"damaged-lines", "damaged-recording", "truncated", NULL}; *code;
         code++)
        if (profile_has_warning(analysis->profile, *code))
            return "What is left of the damaged file gives no result. Copy it again, or profile anew.";
    if (analysis->forecaster)
        return analysis->forecaster->subjects->len
                   ? "No progress was recorded. Choose a progress point that the program passes more often."
                   : "No recorded sample fell in a location. Give the target work, or widen --scope.";
    const struct profile_run *last = analysis->profile->runs->len
                                         ? analysis->profile->runs->pdata[analysis->profile->runs->len - 1]
                                         : NULL;
    if (last && !trials->len &&
        g_str_equal(json_member_text(json_object_get(last->header, "options"), "method"), "forecast"))
        return "Nothing was recorded that can be replayed. Profile for longer.";
    bool progress = false, tried = false;
    for (size_t i = 0; i < trials->len; i++) {
        progress |= g_array_index(trials, struct measurement, i).count > 0;
        tried |= g_array_index(trials, struct measurement, i).speedup > 0;
    }
    if (count_trials(analysis->profile) == 0)
        return analysis->profile->voids.rows->len ? "Every trial was void."
                                                  : "No trial has finished. Profile for longer.";
    if (!progress)
        return "No trial saw any progress. Choose a progress point that the program passes more often.";
    if (!tried)
        return profile_is_from_coz(analysis->profile)
                   ? "Only baselines were measured. Run the program under coz for longer."
                   : "Only baselines were measured. Profile for longer, or widen --scope.";
    return "No location has both a trial and a baseline with progress in them. Profile for longer.";
}

static void warn_of_no_result(const struct analysis *analysis)
{
    struct profile *profile = analysis->profile;
    g_autoptr(GString) message = g_string_new(why_no_result(analysis));
    const struct profile_run *last = profile->runs->len ? profile->runs->pdata[profile->runs->len - 1] : NULL;
    const char *reason = last ? json_string_value(json_object_get(last->end, "reason")) : NULL;
    if (reason && *reason)
        g_string_append_printf(message, " The experiment ended with: %s", reason);
    profile_warn(profile, "no-results", "%s", message->str);
}

static void warn_of_point(const struct analysis *analysis, const struct profile_point *point,
                          const struct result *leader, const struct result *hopeful)
{
    if (!leader && point->endpoint) /* its answer says so */
        return;
    if (!leader) {
        profile_warn(analysis->profile, "no-results",
                     "%s has no result: it was seen too seldom. Profile for longer, or choose a progress "
                     "point that is passed more often.",
                     point->label);
        return;
    }
    const struct result *judged = leader->verdict == VERDICT_GAIN ? leader : hopeful;
    if (!judged || !result_rests_on_trials(judged))
        return;
    double reach = judged->common.gain - judged->common.low;
    bool coz = profile_is_from_coz(analysis->profile);
    if (isnan(reach))
        profile_warn(
            analysis->profile, "noisy", "There are too few trials to be sure of any gain in %s. %s",
            point->label,
            coz ? "Run the program under coz again, which adds to its file, or give coz a --fixed-line."
                : "Give a longer --duration, or try fewer locations with --only.");
    else if (reach > fmax(NOISY_REACH, fabs(judged->common.gain) / 2))
        profile_warn(analysis->profile, "noisy",
                     "Trials of %s vary so much that gains are known only to about %.0f points. Four times "
                     "the %s halves that; so may a steadier load, a quieter host, or %s.",
                     point->label, reach, coz ? "time under coz" : "--duration",
                     coz ? "coz's --fixed-line" : "--only");
}

static void warn_of_points(const struct analysis *analysis)
{
    const GPtrArray *points = analysis->profile->points.rows;
    const struct result **leaders = g_new0(const struct result *, points->len);
    const struct result **hopefuls = g_new0(const struct result *, points->len);
    for (size_t i = analysis->results->len; i-- > 0;) {
        const struct result *result = analysis->results->pdata[i];
        leaders[result->point->index] = result;
        if (result->verdict == VERDICT_UNCLEAR)
            hopefuls[result->point->index] = result;
    }
    for (size_t i = 0; i < points->len; i++)
        warn_of_point(analysis, points->pdata[i], leaders[i], hopefuls[i]);
    g_free(leaders);
    g_free(hopefuls);
}

static void warn_of_phases(const struct analysis *analysis)
{
    ptr_array_foreach(const struct result, result, analysis->results)
        if (result_rests_on_trials(result) && result->phase_scale < 1 && result->verdict == VERDICT_GAIN)
            profile_warn(analysis->profile, "phase",
                         "%s ran %.1f times as much in its trials as over the whole run, so its gains are "
                         "divided by that. To study its phase, profile that phase alone.",
                         result->location->label, 1 / result->phase_scale);
}

static const char *advice(const struct result *result, const struct curve_point *tried)
{
    if (result->check == CHECK_OVERRULED)
        return "Believe the trials: a replay misses some effects, such as spinning.";
    return tried->estimate.gain < result_forecast_at(result, tried->speedup)->gain.gain
               ? "Believe the forecast: trials come out too low where events are as frequent as here."
               : "Believe the forecast: trials come out too high where the target waits for something "
                 "outside it, as here.";
}

static void warn_of_disagreements(const struct analysis *analysis)
{
    ptr_array_foreach(const struct result, result, analysis->results) {
        if (result->check != CHECK_OVERRULED && result->check != CHECK_UPHELD)
            continue;
        const struct curve_point *at = &g_array_index(result->tried, struct curve_point, 0);
        for (guint j = 1; j < result->tried->len; j++)
            if (g_array_index(result->tried, struct curve_point, j).estimate.trials >= at->estimate.trials)
                at = &g_array_index(result->tried, struct curve_point, j);
        profile_warn(
            analysis->profile, "methods-disagree",
            "For %s made %u%% faster, the forecast is a gain of %.1f%% in %s, but trials gave %.1f%%. %s",
            result->location->label, at->speedup, result_forecast_at(result, at->speedup)->gain.gain,
            result->point->label, at->estimate.gain, advice(result, at));
    }
}

/* With no result, what went wrong in trials says why. */
static bool rests_on_trials(const struct analysis *analysis)
{
    for (size_t i = 0; i < analysis->results->len; i++)
        if (result_rests_on_trials(analysis->results->pdata[i]))
            return true;
    return analysis->results->len == 0 && !analysis->unranked;
}

void analysis_rank_warnings(const struct analysis *analysis)
{
    concerns_rank(analysis->profile, rests_on_trials(analysis));
}

static void reword_for_watch(struct profile *profile)
{
    ptr_array_foreach(struct profile_warning, warning, profile->warnings.rows) {
        g_autofree char *message = text_for_watch(warning->message);
        warning->message = g_string_chunk_insert_const(profile->strings, message);
    }
}

void analysis_warn(const struct analysis *analysis)
{
    struct profile *profile = analysis->profile;
    warn_of_endings(profile);
    if (analysis->results->len)
        warn_of_points(analysis);
    else if (!analysis->unranked)
        warn_of_no_result(analysis);
    warn_of_phases(analysis);
    warn_of_disagreements(analysis);
    if (analysis->forecaster) {
        peers_warn(analysis->forecaster);
        forecaster_warn(analysis->forecaster);
    }

    g_autoptr(GString) reasons = g_string_new(NULL);
    size_t voids = describe_voids(profile, reasons), counted = count_trials(profile);
    if (voids > counted / 4)
        profile_warn(profile, "void-trials", "%zu of %zu trials did not count (%s).", voids, voids + counted,
                     reasons->str);
    if (profile_is_from_watch(profile))
        reword_for_watch(profile);
    analysis_rank_warnings(analysis);
}
