#include "base/json.h"
#include "render/questions.h"
#include "render/service_json.h"
#include "render/words.h"

#include <math.h>

void render_dump(const json_t *document, FILE *out)
{
    /* In ASCII, so that no control character of any range reaches a terminal. */
    json_dumpf(document, out, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    fputc('\n', out);
}

static void keep_rows(json_t *rows, const char *key, const char *name)
{
    for (size_t i = json_array_size(rows); i-- > 0;)
        if (!g_str_equal(json_member_text(json_array_get(rows, i), key), name))
            json_array_remove(rows, i);
}

int render_json(const struct analysis *analysis, const struct render_options *options, FILE *out,
                G_GNUC_UNUSED struct error *error)
{
    static const char *const lists[][2] = {{"results", "progress"},
                                           {"trees", "progress"},
                                           {"locks", "progress"},
                                           {"progress", "name"},
                                           {"endpoints", "name"}};
    json_auto_t *document = render_document(analysis);
    for (size_t i = 0; options->endpoint && i < G_N_ELEMENTS(lists); i++)
        keep_rows(json_object_get(document, lists[i][0]), lists[i][1],
                  options->endpoint->endpoint->point->name);
    render_dump(document, out);
    return 0;
}

json_t *whatif_json(const struct analysis *analysis, const struct inquiry *inquiry,
                    const struct load_curves *curves)
{
    json_t *results = json_array();
    ptr_array_foreach(const struct profile_point, point, analysis->profile->points.rows) {
        const struct answer *answer = &inquiry->answers[point->index];
        json_t *result = json_pack("{ss ss}", "progress", point->name, "kind", words_kind(point));
        json_object_update_new(result, render_gain_json(answer->gain));
        json_object_set_new(result, "p99", render_tail_json(answer));
        json_object_set_new(result, "open_load",
                            json_boolean(limits_load_is_open(analysis->forecaster, point)));
        json_array_append_new(results, result);
    }
    json_t *document = json_pack("{si so so}", "version", REPORT_VERSION, "results", results, "cpu_saved",
                                 render_gain_json(inquiry->cpu_saved));
    service_json_add_after(document, analysis->forecaster->service, inquiry, curves);
    return document;
}

json_t *plan_json(const struct plan *plan)
{
    const struct goal *goal = &plan->goal;
    json_t *document = render_plan_json(plan, goal->point, goal->gain, goal->speedup);
    if (goal->point->endpoint || goal->point->capacity)
        json_object_update_new(
            document, json_pack("{so so so so so}", "goal_p99_ns", render_number(goal->p99_ns ?: NAN), "load",
                                render_number(goal->load ?: 1), "p99_ns", render_number(plan->last.p99_ns),
                                "least_p99_ns", render_number(plan->most.p99_ns), "capacity_per_second",
                                render_number(plan->last.headroom.per_second)));
    return document;
}
