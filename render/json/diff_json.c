#include "render/diff.h"
#include "render/render.h"
#include "render/words.h"

#include <math.h>

#define DIFF_VERSION 1

static json_t *ranked_by(const struct result *result)
{
    return result ? render_estimate_json(result->common_speedup, result->common) : json_null();
}

static json_t *changes_json(const GArray *changes)
{
    json_t *array = json_array();
    array_foreach(const struct change, change, changes)
        json_array_append_new(array,
                              json_pack("{ss so so so so so}", "location", change->location->name, "speedup",
                                        render_number(change->speedup), "sample_share_before",
                                        render_number(change->share_before), "sample_share_after",
                                        render_number(change->share_after), "before",
                                        ranked_by(change->before), "after", ranked_by(change->after)));
    return array;
}

static json_t *prediction_json(const struct comparison *comparison)
{
    const struct change *changed = comparison->changed;
    if (!changed)
        return json_null();
    json_t *object = json_pack("{ss so sb ss}", "location", changed->location->name, "speedup",
                               render_number(changed->speedup), "extrapolated", comparison->extrapolated,
                               "outcome", outcome_name(comparison->outcome));
    json_object_update_new(object, render_gain_json(comparison->predicted));
    return object;
}

static json_t *same_load_json(const struct diff *diff, const struct comparison *comparison,
                              enum figure figure)
{
    return comparison->of_service && diff->comparisons->demand.differs
               ? render_gain_json(comparison->figures[figure].same_load)
               : json_null();
}

static json_t *percentile_json(const struct diff *diff, const struct comparison *comparison,
                               enum figure figure)
{
    const struct shift *shift = &comparison->figures[figure];
    if (isnan(shift->measured.gain))
        return json_null();
    json_t *object = render_gain_json(shift->measured);
    json_object_update_new(object, json_pack("{so so so}", "before_ns", render_number(shift->before_ns),
                                             "after_ns", render_number(shift->after_ns), "same_load",
                                             same_load_json(diff, comparison, figure)));
    return object;
}

static json_t *rates_json(struct rates rates)
{
    if (!isfinite(rates.change))
        return json_null();
    return json_pack("{so so so so so}", "before_per_second", render_number(rates.before), "after_per_second",
                     render_number(rates.after), "change", render_number(rates.change), "low",
                     render_number(rates.low), "high", render_number(rates.high));
}

static const char *name_of(const struct result *result)
{
    return result ? result->location->name : NULL;
}

static json_t *comparison_json(const struct diff *diff, const struct comparison *comparison)
{
    const struct shift *mean = &comparison->figures[FIGURE_MEAN];
    bool capacity = comparison->of_service && !comparison->point->latency;
    g_autofree char *load = diff_load(diff, comparison);
    json_t *bottleneck =
        json_pack("{ss? ss? sb}", "before", name_of(comparison->bottleneck_before), "after",
                  name_of(comparison->bottleneck_after), "moved", comparison->bottleneck_moved);
    return json_pack("{ss ss so so so so so so so ss? so so so}", "progress", comparison->point->name, "kind",
                     words_kind(comparison->point), "before_ns", render_number(mean->before_ns), "after_ns",
                     render_number(mean->after_ns), "measured", render_gain_json(mean->measured), "same_load",
                     same_load_json(diff, comparison, FIGURE_MEAN), "p50",
                     percentile_json(diff, comparison, FIGURE_P50), "p99",
                     percentile_json(diff, comparison, FIGURE_P99), "rate",
                     rates_json(capacity ? diff->comparisons->demand.requests : comparison->rates), "load",
                     load, "prediction", prediction_json(comparison), "bottleneck", bottleneck, "locations",
                     changes_json(comparison->changes));
}

static json_t *endpoints_json(const GPtrArray *endpoints)
{
    json_t *array = json_array();
    ptr_array_foreach(const struct endpoint, endpoint, endpoints)
        json_array_append_new(array, json_pack("{ss so so}", "name", endpoint->point->name, "per_second",
                                               render_number(endpoint->per_second), "mean_ns",
                                               render_number(endpoint->mean_ns)));
    return array;
}

static json_t *worse_json(const GArray *regressions)
{
    json_t *array = json_array();
    array_foreach(const struct regression, regression, regressions)
        json_array_append_new(
            array, json_pack("{ss ss so}", "progress", regression->comparison->point->name, "figure",
                             (const char *[FIGURES]){"mean", "p50", "p99"}[regression->figure], "at_least",
                             render_number(regression->percent)));
    return array;
}

void diff_json(const struct diff *diff, FILE *out)
{
    json_t *comparisons = json_array();
    ptr_array_foreach(const struct comparison, comparison, diff->comparisons->points)
        json_array_append_new(comparisons, comparison_json(diff, comparison));
    json_auto_t *document = json_pack(
        "{si so so so so s{so so}}", "version", DIFF_VERSION, "comparisons", comparisons, "came",
        endpoints_json(diff->comparisons->came), "went", endpoints_json(diff->comparisons->went), "worse",
        worse_json(diff->worse), "warnings", "before", render_warnings_json(diff->before->profile), "after",
        render_warnings_json(diff->after->profile));
    render_dump(document, out);
}
