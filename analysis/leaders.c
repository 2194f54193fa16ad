#include "analysis/leaders.h"

#include "analysis/forecaster.h"

struct candidate {
    struct leader leader;
    double low;
};

static int surest_first(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return (a->low < b->low) - (a->low > b->low);
}

int leaders_read(int fd, struct leader *leaders, size_t most, struct error *error)
{
    auto_profile profile = profile_new();
    int status = profile_read(profile, fd, "the profile", error);
    if (status < 0)
        return status;
    auto_forecaster forecaster = forecaster_new(profile);
    const struct replayable *run = forecaster ? &g_array_index(forecaster->runs, struct replayable, 0) : NULL;
    if (!run || fidelity_is_poor(forecast_facts(run->forecast)))
        return 0;

    g_autoptr(GPtrArray) subjects = g_ptr_array_new();
    for (guint i = 0; i < forecaster->subjects->len; i++)
        if (!subject_is_wait(forecaster->subjects->pdata[i])) /* no trial can shorten a wait */
            g_ptr_array_add(subjects, forecaster->subjects->pdata[i]);
    g_autofree struct answer **answers = forecaster_ask_each(forecaster, subjects, FORECAST_SPEEDUP);
    g_autoptr(GArray) sure = g_array_new(false, false, sizeof(struct candidate));
    for (guint i = 0; i < subjects->len; i++) {
        const struct subject *subject = subjects->pdata[i];
        uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(run->run->location_ids, subject->location));
        struct candidate best = {.low = FORECAST_LEAST_GAIN};
        for (guint j = 0; j < profile->points.rows->len; j++)
            if (answers[i][j].gain.low > best.low)
                best = (struct candidate){{id, answers[i][j].gain.gain}, answers[i][j].gain.low};
        if (best.low > FORECAST_LEAST_GAIN)
            g_array_append_val(sure, best);
        g_free(answers[i]);
    }
    g_array_sort(sure, surest_first);
    for (size_t i = 0; i < MIN(most, sure->len); i++)
        leaders[i] = g_array_index(sure, struct candidate, i).leader;
    return (int)MIN(most, sure->len);
}
