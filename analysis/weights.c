#include "analysis/weights.h"

#include "base/json.h"

#include <math.h>

/* Among many tried locations, noise would look like gain. A forecast has no such noise. */
static double gain_of(const struct result *result)
{
    if (g_str_equal(result->location->kind, "tree") || g_str_equal(result->location->kind, "process") ||
        (result_rests_on_trials(result) && result->verdict != VERDICT_GAIN))
        return 0;
    return fmax(result->open_load ? result->cpu_saved.gain : result->common.gain, 0) / 100;
}

static void add_paths(const struct forecaster *forecaster, const struct result *result, GArray *weights)
{
    const GArray *paths = result->subject->paths;
    for (guint i = 0; i < paths->len; i++) {
        uint32_t index = g_array_index(paths, uint32_t, i);
        const struct profile_path *path = forecaster->paths->pdata[index];
        struct weight weight = {result, (const void *)path->frames->pdata, path->frames->len,
                                subject_is_wait(result->subject) ? forecaster->waited[index].ns
                                                                 : path->samples};
        if (weight.share > 0)
            g_array_append_val(weights, weight);
    }
}

static bool is_at(const struct profile_frame *frame, const struct profile_location *location)
{
    if (g_str_equal(location->kind, "line"))
        return frame->file == location->file && frame->line == location->line;
    return frame->function == (location->function ?: location->name);
}

/* A stack's time is that of its innermost frame in scope. Old profiles mark no frame so. */
static void add_stacks(const struct profile *profile, const struct result *result, GArray *weights)
{
    ptr_array_foreach(const struct profile_stack, stack, profile->stacks.rows) {
        size_t at = 0;
        while (at < stack->depth && !stack->frames[at]->in_scope &&
               !is_at(stack->frames[at], result->location))
            at++;
        if (at < stack->depth && is_at(stack->frames[at], result->location) && stack->count > 0)
            g_array_append_val(weights, ((struct weight){result, stack->frames, stack->depth, stack->count}));
    }
}

GArray *weights_find(const struct analysis *analysis)
{
    GArray *weights = g_array_new(false, false, sizeof(struct weight));
    ptr_array_foreach(const struct result, result, analysis->results) {
        guint first = weights->len;
        double gain = gain_of(result), sum = 0;
        if (!(gain > 0))
            continue;
        if (result->subject)
            add_paths(analysis->forecaster, result, weights);
        else
            add_stacks(analysis->profile, result, weights);
        /* A quota or a GPU kernel has no stack. */
        if (weights->len == first)
            g_array_append_val(weights, ((struct weight){result, NULL, 0, 1}));
        for (guint j = first; j < weights->len; j++)
            sum += g_array_index(weights, struct weight, j).share;
        for (guint j = first; j < weights->len; j++)
            g_array_index(weights, struct weight, j).share *= gain / sum;
    }
    return weights;
}

const char *weight_leaf(const struct weight *weight)
{
    const struct profile_location *location = weight->result->location;
    return !weight->depth || g_str_equal(location->kind, "wait") ? location->name : NULL;
}

struct weights_time weights_time(const struct profile *profile)
{
    double length_ns = 0, first_ns = INFINITY;
    ptr_array_foreach(const struct profile_run, run, profile->runs) {
        g_autoptr(GDateTime) started =
            g_date_time_new_from_iso8601(json_member_text(run->header, "started"), NULL);
        length_ns += fmax(json_member_number(run->cost, "elapsed_ns"), 0);
        first_ns = started ? fmin(first_ns, (double)g_date_time_to_unix(started) * NS_PER_S) : first_ns;
    }
    return (struct weights_time){isfinite(first_ns) ? first_ns : 0, length_ns > 0 ? length_ns : NS_PER_S};
}
