#include "analysis/leaders.h"

#include "analysis/limits.h"
#include "base/json.h"

struct candidate {
    uint32_t id;
    struct estimate gain;
};

COMPARATOR(surest_first, struct candidate, ORDER(b.gain.low, a.gain.low));

static struct estimate surest_gain(const struct forecaster *forecaster, struct subject *subject)
{
    struct inquiry inquiry = {.changes = &(struct faster){subject, FORECAST_SPEEDUP}, .count = 1};
    forecaster_ask(forecaster, &inquiry, 1);
    struct estimate best = {0};
    for (guint i = 0; i < forecaster->profile->points.rows->len; i++)
        best = inquiry.answers[i].gain.low > best.low ? inquiry.answers[i].gain : best;
    g_free(inquiry.answers);
    return best;
}

int leaders_make(struct profile *profile, json_t **leaders, struct error *error)
{
    auto_forecaster forecaster = forecaster_new(profile);
    if (!forecaster)
        return error_set(error, -ENODATA, "it recorded nothing to forecast from");
    bool open_load = false;
    for (guint i = 0; i < profile->points.rows->len; i++)
        open_load |= limits_load_is_open(forecaster, profile->points.rows->pdata[i]);

    GHashTable *ids = forecaster_run(forecaster, 0)->run->location_ids;
    g_autoptr(GArray) sure = g_array_new(false, false, sizeof(struct candidate));
    for (guint i = 0; i < forecaster->subjects->len && !forecaster_is_poor(forecaster); i++) {
        struct subject *subject = forecaster->subjects->pdata[i];
        if (subject_is_wait(subject) || subject_is_process(subject)) /* no trial can test these */
            continue;
        struct candidate candidate = {GPOINTER_TO_UINT(g_hash_table_lookup(ids, subject->location)),
                                      surest_gain(forecaster, subject)};
        if (candidate.gain.low > FORECAST_LEAST_GAIN)
            g_array_append_val(sure, candidate);
    }
    g_array_sort(sure, surest_first);
    json_t *list = json_array();
    for (guint i = 0; i < MIN(LEADERS_MOST, sure->len); i++) {
        const struct candidate *leader = &g_array_index(sure, struct candidate, i);
        json_array_append_new(list, json_pack("{si sf}", "id", leader->id, "gain", leader->gain.gain));
    }
    *leaders = json_pack("{sb so}", "open_load", open_load, "leaders", list);
    return 0;
}
