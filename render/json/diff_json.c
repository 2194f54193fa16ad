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

static json_t *tail_json(const struct comparison *comparison)
{
    if (isnan(comparison->p99.gain))
        return json_null();
    json_t *object = render_gain_json(comparison->p99);
    json_object_set_new(object, "before_ns", render_number(comparison->p99_before_ns));
    json_object_set_new(object, "after_ns", render_number(comparison->p99_after_ns));
    return object;
}

static const char *name_of(const struct result *result)
{
    return result ? result->location->name : NULL;
}

static json_t *comparison_json(const struct comparison *comparison)
{
    json_t *bottleneck =
        json_pack("{ss? ss? sb}", "before", name_of(comparison->bottleneck_before), "after",
                  name_of(comparison->bottleneck_after), "moved", comparison->bottleneck_moved);
    return json_pack("{ss ss so so so so so so so}", "progress", comparison->point->name, "kind",
                     words_kind(comparison->point), "before_ns", render_number(comparison->before_ns),
                     "after_ns", render_number(comparison->after_ns), "measured",
                     render_gain_json(comparison->measured), "p99", tail_json(comparison), "prediction",
                     prediction_json(comparison), "bottleneck", bottleneck, "locations",
                     changes_json(comparison->changes));
}

void diff_json(const struct diff *diff, FILE *out)
{
    json_t *comparisons = json_array();
    for (size_t i = 0; i < diff->comparisons->len; i++)
        json_array_append_new(comparisons, comparison_json(diff->comparisons->pdata[i]));
    json_auto_t *document =
        json_pack("{si so s{so so}}", "version", DIFF_VERSION, "comparisons", comparisons, "warnings",
                  "before", render_warnings_json(diff->before), "after", render_warnings_json(diff->after));
    render_dump(document, out);
}
