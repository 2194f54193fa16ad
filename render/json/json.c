#include "render/questions.h"
#include "render/words.h"

void render_dump(const json_t *document, FILE *out)
{
    /* In ASCII, so that no control character of any range reaches a terminal. */
    json_dumpf(document, out, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    fputc('\n', out);
}

int render_json(const struct analysis *analysis, G_GNUC_UNUSED const struct render_options *options,
                FILE *out, G_GNUC_UNUSED struct error *error)
{
    json_auto_t *document = render_document(analysis);
    render_dump(document, out);
    return 0;
}

json_t *whatif_json(const struct analysis *analysis, const struct inquiry *inquiry)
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
    return json_pack("{si so so}", "version", REPORT_VERSION, "results", results, "cpu_saved",
                     render_gain_json(inquiry->cpu_saved));
}
